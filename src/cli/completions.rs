//! `hotshard completions`

use clap_complete::Shell;

use super::output::print_styled;
use super::{CliError, Exit};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shell to write them for
    shell: Shell,
}

pub fn execute(args: &Args, mut command: clap::Command) -> Result<Exit, CliError> {
    // Through a buffer, because the generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "hotshard", &mut script);
    print_styled(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Exit::Done)
}
