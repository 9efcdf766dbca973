//! `report.html`: the whole report in one file that needs no network.

use askama::Template;

use super::charts;
use super::draw::Picture;
use super::summary::{Headline, Summary};
use super::tables::{self, Table};
use crate::base::text::plain;

#[derive(Template)]
#[template(path = "page.html", config = "src/report/page/askama.toml")]
struct Page<'a> {
    summary: &'a Summary<'a>,
    headline: Headline,
    /// The index, the name and the colour of each.
    trials: Vec<(usize, String, String)>,
    overview: Option<Table>,
    pictures: &'a [Picture],
    findings: Vec<Table>,
    details: Vec<Table>,
    scenario: String,
}

pub fn html(summary: &Summary, pictures: &[Picture]) -> String {
    let trials = summary.entries.iter();
    let page = Page {
        summary,
        headline: summary.headline(),
        trials: trials.map(|e| (e.index, plain(&e.label), charts::pen(summary, e).css())).collect(),
        overview: tables::overview(summary),
        pictures,
        findings: tables::findings(summary),
        details: tables::details(summary),
        scenario: serde_yaml::to_string(&summary.run.scenario).expect("YAML holds any JSON"),
    };
    page.render().expect("a String takes any write")
}
