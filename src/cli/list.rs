//! `hotshard list`

use super::output::print;
use super::{CliError, Exit};
use crate::scenario::{BUILT_INS, Overrides, Plan, Source};

pub fn execute() -> Result<Exit, CliError> {
    let width = BUILT_INS.iter().map(|built_in| built_in.name.len()).max().unwrap_or_default();
    for built_in in BUILT_INS {
        let source = Source::from_text(built_in.name, built_in.text);
        let plan = Plan::new(&source, &Overrides::default()).map_err(CliError::refused)?;
        let description = plan.scenario.description.unwrap_or_default();
        print(format_args!("{:width$}  {}", built_in.name, description.trim()))?;
    }
    Ok(Exit::Done)
}
