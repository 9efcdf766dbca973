//! What all the trials of a run share, once the plan has passed its checks.

use std::cell::Cell;
use std::time::{Duration, UNIX_EPOCH};

use super::drift::Calibration;
use super::error::Error;
use super::options::Options;
use crate::base::hash;
use crate::base::os::Interrupt;
use crate::client;
use crate::results::Warning;
use crate::scenario::{Disclosure, Plan, Scenario};
use crate::target::{self, RunSettings, preflight};

pub(super) struct Runner {
    pub settings: RunSettings,
    pub threads: Option<usize>,
    pub interrupt: Interrupt,
    /// They apply to every trial.
    pub warnings: Vec<Warning>,
    pub trials_run: Cell<u32>,
    /// The machine's speed when a CPU quota first held a node, to which later quotas keep.
    pub baseline: Cell<Option<Duration>>,
    pub calibration: Option<Calibration>,
}

impl Runner {
    /// Checks this machine and the user's servers for every trial, and loads nothing.
    ///
    /// Nothing is sent to an address that is not loopback, and no password to one that only the
    /// scenario's file names, until the user has agreed.
    pub async fn check(
        plan: &Plan,
        options: &Options,
        confirm: impl AsyncFn(&str) -> bool,
    ) -> Result<Self, Error> {
        let interrupt = Interrupt::listen().map_err(Error::Signals)?;
        let mut settings = RunSettings {
            run_id: run_id(plan, options),
            server: options.server.clone(),
            allow_remote: options.agreed,
            slice: options.slice,
            start_at: options.start_at,
            capacity: plan.scenario.redis.capacity,
        };
        let checks = async {
            if let Some(fact) = disclosure(&plan.disclosures).filter(|_| !options.agreed)
                && !confirm(&fact).await
            {
                return Err(Error::PasswordWithheld(fact));
            }
            let checked = preflight::check_all(&settings, &plan.trials).await;
            if let Err(target::Error::Redis(client::Error::Remote { address })) = &checked
                && confirm(&format!("{address} is not on this machine. hotshard will load it hard, which can hurt its other users.")).await
            {
                settings.allow_remote = true;
                return Ok(preflight::check_all(&settings, &plan.trials).await?);
            }
            Ok(checked?)
        };
        let warnings = interrupt.unless_raised(checks).await.ok_or(Error::Interrupted)??;
        Ok(Self {
            settings,
            threads: options.threads,
            interrupt,
            warnings,
            trials_run: Cell::new(0),
            baseline: Cell::new(None),
            calibration: None,
        })
    }

    pub async fn unless_interrupted<T>(
        &self,
        work: impl Future<Output = Result<T, impl Into<Error>>>,
    ) -> Result<T, Error> {
        self.interrupt.unless_raised(work).await.ok_or(Error::Interrupted)?.map_err(Into::into)
    }

    /// The numbers of the apps that this process runs.
    pub fn apps(&self, scenario: &Scenario) -> Vec<u32> {
        let first = self.settings.slice.map_or(0, |slice| slice.index);
        (first..scenario.apps.instances).step_by(self.settings.slices() as usize).collect()
    }
}

/// Slices work out the same id from what they have in common.
fn run_id(plan: &Plan, options: &Options) -> String {
    let id = options.slice.map_or_else(rand::random, |slice| {
        let trials: Vec<_> =
            plan.trials.iter().map(|trial| (&trial.mitigation.name, &trial.swept)).collect();
        let common = serde_json::json!([
            plan.scenario.to_json(),
            trials,
            slice.of,
            options.start_at.map(|it| it.duration_since(UNIX_EPOCH).ok())
        ]);
        hash::of_bytes(common.to_string().as_bytes())
    });
    format!("{:012x}", id >> 16)
}

fn disclosure(disclosures: &[Disclosure]) -> Option<String> {
    let source =
        if disclosures.first()?.from_env { "in REDISCLI_AUTH" } else { "from the command line" };
    let addresses: Vec<_> = disclosures.iter().map(|it| it.address.to_string()).collect();
    Some(format!(
        "The scenario's file names {}, and hotshard would send the password {source} there.",
        addresses.join(", ")
    ))
}
