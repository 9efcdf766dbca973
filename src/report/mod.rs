//! Turns a stored result into a table, charts, a page and Markdown.
//!
//! ```text
//! result -> story (figures and words) -> tables -> terminal, markdown, page
//!                                     -> charts -> draw -> PNG, page
//! ```

mod charts;
mod compare;
mod draw;
mod hlog;
mod markdown;
mod page;
mod story;
mod tables;
mod terminal;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use compare::Comparison;
pub use hlog::file_stem;
use story::Story;
pub use story::plain;
pub(crate) use tables::{Row, Table};
pub(crate) use terminal::sections;

use crate::results::Run;

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {source}", path.display())]
pub struct Error {
    path: PathBuf,
    source: io::Error,
}

/// The run as a terminal shows it: the headline, the tables and the warnings.
pub fn table(run: &Run) -> String {
    terminal::report(&Story::new(run))
}

/// Writes every file of the report but `result.json`.
pub fn write(run: &Run, dir: &Path) -> Result<(), Error> {
    write_only(run, &[], dir)
}

/// As [`write`], showing only the trials with these names, if any are given.
pub fn write_only(run: &Run, names: &[String], dir: &Path) -> Result<(), Error> {
    let shown = run.only(names);
    let story = Story::new(&shown);
    for (name, log) in hlog::files(run) {
        save(dir, &name, &log)?;
    }
    save(dir, "summary.md", markdown::summary(&story).as_bytes())?;
    let pictures = charts::all(&story);
    save(dir, "report.html", page::html(&story, &pictures).as_bytes())?;
    pictures.iter().try_for_each(|one| save(dir, &format!("{}.png", one.name), &one.png()))
}

fn save(dir: &Path, name: &str, contents: &[u8]) -> Result<(), Error> {
    let path = dir.join(name);
    let saved = fs::create_dir_all(dir).and_then(|()| fs::write(&path, contents));
    saved.map_err(|source| Error { path, source })
}
