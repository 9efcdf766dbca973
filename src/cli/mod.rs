//! The command line: one file per command.

mod completions;
mod exit;
mod list;
mod new;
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
            Command::List => list::execute(),
            Command::New(args) => new::execute(&args),
            Command::Schema => schema::execute(),
            Command::Completions(args) => completions::execute(&args),
        };
        ended.unwrap_or_else(Stop::announce)
    }
}
