//! `hotshard merge`: joins the slices of a distributed run.

use std::path::PathBuf;

use super::CliError;
use crate::results::Run;
use crate::run::Folder;

#[derive(clap::Args)]
pub struct Args {
    /// The report folder of each slice, in any order
    #[arg(value_name = "DIR", required = true)]
    slices: Vec<PathBuf>,
    /// The folder for the merged result and its report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn execute(args: &Args) -> Result<(), CliError> {
    let slices: Result<Vec<Run>, _> = args.slices.iter().map(|dir| Run::open(dir)).collect();
    let run = Run::merge(&slices.map_err(CliError::refused)?).map_err(|error| {
        match error.position() {
            Some(at) => CliError::refused(format_args!("{}: {error}", args.slices[at].display())),
            None => CliError::refused(error),
        }
    })?;
    let folder = Folder::claim(Some(&args.out), &run)?;
    run.save(folder.path()).map_err(CliError::unavailable)?;
    super::report::draw(&run, &[], folder.path())
}
