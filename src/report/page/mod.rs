//! `report.html`: the whole report in one file that needs no network.

use askama::Template;

use super::charts;
use super::draw::Picture;
use super::story::{Headline, Story, plain};
use super::tables::{self, Table};

#[derive(Template)]
#[template(path = "page.html", config = "src/report/page/askama.toml")]
struct Page<'a> {
    story: &'a Story<'a>,
    headline: Headline,
    /// The index, the name and the colour of each.
    trials: Vec<(usize, String, String)>,
    overview: Option<Table>,
    pictures: &'a [Picture],
    findings: Vec<Table>,
    details: Vec<Table>,
    scenario: String,
}

pub fn html(story: &Story, pictures: &[Picture]) -> String {
    let trials = story.entries.iter();
    let page = Page {
        story,
        headline: story.headline(),
        trials: trials.map(|e| (e.index, plain(&e.label), charts::pen(story, e).css())).collect(),
        overview: tables::overview(story, usize::MAX),
        pictures,
        findings: tables::findings(story),
        details: tables::details(story),
        scenario: serde_yaml::to_string(&story.run.scenario).expect("YAML holds any JSON"),
    };
    page.render().expect("a String takes any write")
}
