//! `hotshard schema`

use super::output::print;
use super::{CliError, Exit};
use crate::scenario::json_schema;

pub fn execute() -> Result<Exit, CliError> {
    print(format_args!("{:#}", json_schema()))?;
    Ok(Exit::Done)
}
