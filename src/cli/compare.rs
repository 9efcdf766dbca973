//! `hotshard compare`: before and after, across two runs.

use std::path::PathBuf;

use super::CliError;
use super::output::{note, print_styled};
use crate::report::Comparison;
use crate::results::Run;

#[derive(clap::Args)]
pub struct Args {
    /// The report folder of the earlier run
    before: PathBuf,
    /// The report folder of the later run
    after: PathBuf,
    /// Also draw compare.png in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn execute(args: &Args) -> Result<(), CliError> {
    let before = Run::open(&args.before).map_err(CliError::refused)?;
    let after = Run::open(&args.after).map_err(CliError::refused)?;
    let comparison = Comparison::new(&before, &after);
    print_styled(comparison.table())?;
    if let Some(dir) = &args.out {
        comparison.write(dir)?;
        note(format_args!("\nPicture: {}", dir.join("compare.png").display()));
    }
    Ok(())
}
