//! The command line: one file per command.

mod exit;

use clap::{Parser, Subcommand};

pub use exit::{Exit, Stop};

/// Replays a hot-key incident against real Redis, once per mitigation.
#[derive(Debug, Parser)]
#[command(name = "hotshard", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {}

impl Cli {
    /// Runs the command, and says on stderr why if it stopped short.
    #[allow(unreachable_code, unused_variables)]
    pub fn execute(self) -> Exit {
        let ended: Result<Exit, Stop> = match self.command {};
        ended.unwrap_or_else(Stop::announce)
    }
}
