//! The commands that print what is compiled in: `list`, `new`, `schema` and `completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::output::{print, print_styled};
use super::{Cli, CliError};
use crate::scenario::{BUILT_INS, BuiltIn, Overrides, Plan, Source, json_schema};

pub fn list() -> Result<(), CliError> {
    let width = BUILT_INS.iter().map(|built_in| built_in.name.len()).max().unwrap_or_default();
    for built_in in BUILT_INS {
        let source = Source::from_text(built_in.name, built_in.text);
        let plan = Plan::new(&source, &Overrides::default()).map_err(CliError::refused)?;
        let description = plan.scenario.description.unwrap_or_default();
        print(format_args!("{:width$}  {}", built_in.name, description.trim()))?;
    }
    Ok(())
}

pub fn new(name: &str) -> Result<(), CliError> {
    let built_in = BuiltIn::named(name).map_err(|nearest| {
        CliError::refused(format_args!("no built-in scenario is named `{name}`; {nearest}"))
    })?;
    print(built_in.text.trim_end())
}

pub fn schema() -> Result<(), CliError> {
    print(format_args!("{:#}", json_schema()))
}

pub fn completions(shell: Shell) -> Result<(), CliError> {
    // Through a buffer, because the generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "hotshard", &mut script);
    print_styled(String::from_utf8_lossy(&script).trim_end())
}
