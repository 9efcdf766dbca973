use std::process::ExitCode;

use clap::Parser;
use hotshard::cli::Cli;

fn main() -> ExitCode {
    Cli::parse().execute().into()
}
