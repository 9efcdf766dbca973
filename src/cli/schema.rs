//! `hotshard schema`

use super::output::print;
use super::{Exit, Stop};
use crate::scenario::json_schema;

pub fn execute() -> Result<Exit, Stop> {
    print(format_args!("{:#}", json_schema()))?;
    Ok(Exit::Done)
}
