//! The command line: one file per command.

mod check;
mod completions;
mod exit;
mod folder;
mod headroom;
mod list;
mod new;
mod progress;
mod redact;
mod run;
mod runner;
mod schema;
mod source;

use clap::{Parser, Subcommand};

pub use exit::{Exit, Stop};
pub use source::ScenarioArgs;

/// Replays a hot-key incident against real Redis, once per mitigation.
#[derive(Debug, Parser)]
#[command(name = "hotshard", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Play every trial of a scenario, print the table and write the report
    Run(run::Args),
    /// Find the largest --scale at which each mitigation still meets the slo
    Headroom(run::Args),
    /// Validate a scenario and show its plan; connects to nothing
    Check(ScenarioArgs),
    /// Show the built-in scenarios
    List,
    /// Print a commented scenario to edit
    New(new::Args),
    /// Print the JSON Schema of a scenario, for editors
    Schema,
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Cli {
    /// Runs the command, and says on stderr why if it stopped short.
    pub fn execute(self) -> Exit {
        let ended = match self.command {
            Command::Run(args) => run::execute(&args),
            Command::Headroom(args) => headroom::execute(&args),
            Command::Check(args) => check::execute(&args),
            Command::List => list::execute(),
            Command::New(args) => new::execute(&args),
            Command::Schema => schema::execute(),
            Command::Completions(args) => completions::execute(&args),
        };
        ended.unwrap_or_else(Stop::announce)
    }
}
