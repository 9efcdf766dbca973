//! The command line.

mod check;
mod compare;
mod exit;
mod headroom;
mod import;
mod lab;
mod merge;
mod metrics;
mod output;
mod print;
mod progress;
mod report;
mod run;
mod scan;
mod source;

use clap::{Parser, Subcommand};
use clap_complete::Shell;
pub use exit::{CliError, Exit};
use output::note;
pub use source::ScenarioArgs;

use crate::base::hide_passwords;

/// Replays a hot-key incident against real Redis, once per mitigation.
#[derive(Parser)]
#[command(name = "hotshard", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run every trial of a scenario, print the table and write the report
    Run(run::Args),
    /// Find the largest --scale at which each mitigation still meets the slo
    Headroom(run::Args),
    /// Start the loaded lab alone, for your own tools; Enter plays the faults
    Lab(lab::Args),
    /// Validate a scenario and show its plan; connects to nothing
    Check(ScenarioArgs),
    /// Show the built-in scenarios
    List,
    /// Print a commented scenario to edit
    New {
        /// The built-in to start from (see `hotshard list`)
        #[arg(default_value = "flash-sale")]
        built_in: String,
    },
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
    Completions {
        /// The shell to write them for
        shell: Shell,
    },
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
        self.command.execute().unwrap_or_else(|error| {
            note(format_args!("error: {}", error.message));
            error.exit
        })
    }
}

impl Command {
    fn execute(self) -> Result<Exit, CliError> {
        match self {
            Self::Run(args) => return run::execute(&args),
            Self::Headroom(args) => return headroom::execute(&args),
            Self::Lab(args) => lab::execute(&args)?,
            Self::Check(args) => check::execute(&args)?,
            Self::List => print::list()?,
            Self::New { built_in } => print::new(&built_in)?,
            Self::Report(args) => report::execute(&args)?,
            Self::Compare(args) => compare::execute(&args)?,
            Self::Merge(args) => merge::execute(&args)?,
            Self::Import(args) => import::execute(&args)?,
            Self::Scan(args) => scan::execute(&args)?,
            Self::Schema => print::schema()?,
            Self::Completions { shell } => print::completions(shell)?,
        }
        Ok(Exit::Done)
    }
}
