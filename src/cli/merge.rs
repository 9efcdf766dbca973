//! `hotshard merge`: joins the slices of a distributed run.

use std::path::PathBuf;

use super::exit::{Exit, Stop};
use crate::results::{RESULT_FILE, Run};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The report folder of each slice, in any order
    #[arg(value_name = "DIR", required = true)]
    slices: Vec<PathBuf>,
    /// The folder for the merged result and its report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn execute(args: &Args) -> Result<Exit, Stop> {
    if args.out.join(RESULT_FILE).exists() {
        let out = args.out.display();
        return Err(Stop::refused(format_args!(
            "{out} already holds a result: choose another --out"
        )));
    }
    let slices: Result<Vec<Run>, _> = args.slices.iter().map(|dir| Run::open(dir)).collect();
    let run =
        Run::merge(&slices.map_err(Stop::refused)?).map_err(|error| match error.position() {
            Some(at) => Stop::refused(format_args!("{}: {error}", args.slices[at].display())),
            None => Stop::refused(error),
        })?;
    run.save(&args.out).map_err(Stop::unavailable)?;
    super::report::draw(&run, &[], &args.out)
}
