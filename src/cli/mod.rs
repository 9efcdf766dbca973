//! The command line: one file per command.

mod check;
mod compare;
mod completions;
mod consent;
mod exit;
mod headroom;
mod import;
mod list;
mod merge;
mod metrics;
mod new;
mod output;
mod progress;
mod report;
mod run;
mod scan;
mod schema;
mod source;

use clap::{CommandFactory, Parser, Subcommand};
pub use exit::{CliError, Exit};
use output::note;
pub use source::ScenarioArgs;

use crate::base::hide_passwords;

/// Replays a hot-key incident against real Redis, once per mitigation.
#[derive(Debug, Parser)]
#[command(name = "hotshard", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run every trial of a scenario, print the table and write the report
    Run(run::Args),
    /// Find the largest --scale at which each mitigation still meets the slo
    Headroom(run::Args),
    /// Validate a scenario and show its plan; connects to nothing
    Check(ScenarioArgs),
    /// Show the built-in scenarios
    List,
    /// Print a commented scenario to edit
    New(new::Args),
    /// Draw a report again from its result.json
    Report(report::Args),
    /// Set two runs side by side, before and after
    Compare(compare::Args),
    /// Find the hot keys and big keys of a live Redis; changes no data and no setting
    Scan(scan::Args),
    /// Join the slices of a distributed run
    Merge(merge::Args),
    /// Turn MONITOR logs or a key trace into a scenario, on stdout
    Import(import::Args),
    /// Print the JSON Schema of a scenario, for editors
    Schema,
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Cli {
    /// Reads the process's arguments, or exits with a message that repeats no password.
    pub fn from_args() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            let words = std::env::args_os().map(|word| hide_passwords(&word.to_string_lossy()));
            Self::try_parse_from(words).err().unwrap_or(error).exit()
        })
    }

    /// Runs the command, and says on stderr why if it stopped short.
    pub fn execute(self) -> Exit {
        let ended = match self.command {
            Command::Run(args) => run::execute(&args),
            Command::Headroom(args) => headroom::execute(&args),
            Command::Check(args) => check::execute(&args),
            Command::List => list::execute(),
            Command::New(args) => new::execute(&args),
            Command::Report(args) => report::execute(&args),
            Command::Compare(args) => compare::execute(&args),
            Command::Merge(args) => merge::execute(&args),
            Command::Import(args) => import::execute(&args),
            Command::Scan(args) => scan::execute(&args),
            Command::Schema => schema::execute(),
            Command::Completions(args) => completions::execute(&args, Self::command()),
        };
        ended.unwrap_or_else(|error| {
            note(format_args!("error: {}", error.message));
            error.exit
        })
    }
}
