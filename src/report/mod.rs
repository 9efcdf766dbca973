//! Turns a stored result into a table, charts, a page and Markdown.
//!
//! ```text
//! result -> summary -> tables -> terminal, markdown, page
//!                   -> charts -> draw -> PNG, page
//! ```

mod charts;
mod compare;
mod draw;
mod files;
mod hlog;
mod markdown;
mod page;
mod scan;
mod summary;
mod tables;
mod terminal;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use compare::Comparison;
pub use files::Error;
pub use hlog::file_stem;
use summary::Summary;

use crate::results::Run;

/// The run as a terminal shows it: the headline, the tables and the warnings.
pub fn table(run: &Run) -> String {
    terminal::report(&Summary::new(run))
}

/// Writes every file of the report but `result.json`.
pub fn write(run: &Run, dir: &Path) -> Result<(), Error> {
    write_only(run, &[], dir)
}

/// As [`write()`], showing only the trials with these names, if any are given.
pub fn write_only(run: &Run, names: &[String], dir: &Path) -> Result<(), Error> {
    let shown = run.only(names);
    let summary = Summary::new(&shown);
    let pictures = charts::all(&summary);
    let mut all = hlog::files(run);
    all.push((files::SUMMARY.into(), markdown::summary(&summary).into()));
    all.push((files::PAGE.into(), page::html(&summary, &pictures).into()));
    all.extend(pictures.iter().map(|picture| (format!("{}.png", picture.name), picture.png())));
    files::save(dir, &all)
}

/// Refuses a folder in which the report of `run` could replace a file that is not hotshard's.
/// Its trials need only their names.
pub fn check_folder(run: &Run, dir: &Path) -> Result<(), Error> {
    let pictures = charts::CHARTS.iter().map(|(name, _)| format!("{name}.png"));
    let names: Vec<_> =
        hlog::files(run).into_iter().map(|(name, _)| name).chain(pictures).collect();
    files::check(dir, names.iter().map(String::as_str).chain([files::SUMMARY, files::PAGE]))
}
