//! Turns a stored result into a table, charts, a page and Markdown.

mod hlog;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use hlog::file_stem;

use crate::results::Run;
use crate::results::figures::{millis, percent};

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {source}", path.display())]
pub struct Error {
    path: PathBuf,
    source: io::Error,
}

/// The run as a terminal shows it.
pub fn table(run: &Run) -> String {
    let mut lines = vec![run.name.clone()];
    for trial in &run.trials {
        let served = trial.total.success().map(percent).unwrap_or_default();
        let p99 = trial.total.latency_ms.p99.map(millis).unwrap_or_default();
        lines.push(format!("{:24} {served:>8} {p99:>8} {:?}", trial.label(), trial.verdict));
        lines.extend(trial.warnings.iter().map(|warning| format!("  {warning}")));
    }
    lines.join("\n")
}

/// Writes every file of the report but `result.json`.
pub fn write(run: &Run, dir: &Path) -> Result<(), Error> {
    fs::create_dir_all(dir).map_err(|source| Error { path: dir.to_owned(), source })?;
    for (name, bytes) in hlog::files(run) {
        let path = dir.join(name);
        fs::write(&path, bytes).map_err(|source| Error { path, source })?;
    }
    Ok(())
}
