//! The arguments that name a scenario and change it.

use super::CliError;
use crate::scenario::{Overrides, Plan, Slice, Source};

// No `Debug`, because `--url` and `--set` may hold a password.
#[derive(clap::Args)]
pub struct ScenarioArgs {
    /// A scenario file, or the name of a built-in (see `hotshard list`)
    pub scenario: String,
    /// Run only the trials with these names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Your own server or cluster, instead of the lab; the password may be in REDISCLI_AUTH
    #[arg(long)]
    pub url: Option<String>,
    /// One more trial, of your real service: a command that listens on $PORT, or a URL; may be repeated
    #[arg(long, value_name = "NAME=COMMAND|NAME=URL")]
    pub service: Vec<String>,
    /// Multiply the phases' rates
    #[arg(long, value_name = "F", allow_negative_numbers = true)]
    pub scale: Option<f64>,
    /// Change a setting, as in `--set keys.zipf=1.2`; may be repeated
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<String>,
    /// Draw other arrivals and keys
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl ScenarioArgs {
    /// `sweep` and `slice` are flags that only a run has.
    pub fn plan(&self, sweep: Option<String>, slice: Option<Slice>) -> Result<Plan, CliError> {
        let source = Source::open(&self.scenario).map_err(CliError::refused)?;
        let overrides = Overrides {
            only: self.only.iter().map(|name| name.trim().to_owned()).collect(),
            url: self.url.clone(),
            scale: self.scale,
            set: self.set.clone(),
            services: self.service.clone(),
            seed: self.seed,
            sweep,
            sliced: slice.map(|slice| slice.of),
        };
        Plan::new(&source, &overrides).map_err(CliError::refused)
    }
}
