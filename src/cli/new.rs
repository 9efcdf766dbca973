//! `hotshard new`

use super::output::print;
use super::{CliError, Exit};
use crate::scenario::BuiltIn;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The built-in to start from (see `hotshard list`)
    #[arg(default_value = "flash-sale")]
    built_in: String,
}

pub fn execute(args: &Args) -> Result<Exit, CliError> {
    let built_in = BuiltIn::named(&args.built_in).map_err(|nearest| {
        CliError::refused(format_args!(
            "no built-in scenario is named `{}`; {nearest}",
            args.built_in
        ))
    })?;
    print(built_in.text.trim_end())?;
    Ok(Exit::Done)
}
