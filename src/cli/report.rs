//! `hotshard report`: draws a report again from its result.

use std::path::{Path, PathBuf};

use super::CliError;
use super::output::{note, print_styled};
use crate::report;
use crate::results::Run;

#[derive(clap::Args)]
pub struct Args {
    /// A report folder, or its result.json
    dir: PathBuf,
    /// Show only these trials; result.json keeps them all
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
}

pub fn execute(args: &Args) -> Result<(), CliError> {
    let run = Run::open(&args.dir).map_err(CliError::refused)?;
    let mut names: Vec<&str> = run.trials.iter().map(|trial| trial.name.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    if let Some(unknown) = args.only.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(CliError::refused(format_args!(
            "--only: this result has no trial called {unknown:?}; it has {names:?}"
        )));
    }
    let dir = match args.dir.parent() {
        _ if args.dir.is_dir() => &args.dir,
        Some(parent) if parent != Path::new("") => parent,
        _ => Path::new("."),
    };
    draw(&run, &args.only, dir)
}

/// Writes the report's files, then prints its table.
pub(super) fn draw(run: &Run, only: &[String], dir: &Path) -> Result<(), CliError> {
    report::write_only(run, only, dir)?;
    print_styled(report::table(&run.only(only)))?;
    note(format_args!("\nReport: {}", dir.join("report.html").display()));
    Ok(())
}

impl From<report::Error> for CliError {
    fn from(error: report::Error) -> Self {
        match error {
            report::Error::NotOurs { .. } => Self::refused(error),
            report::Error::Write { .. } => Self::unavailable(error),
        }
    }
}
