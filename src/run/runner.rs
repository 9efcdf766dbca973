//! What all the trials of a run share, once the plan has passed its checks.

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use super::drift::Calibration;
use super::error::Error;
use super::options::Options;
use super::service::Services;
use crate::base::os::Interrupt;
use crate::base::{distinct, hash};
use crate::results::Warning;
use crate::scenario::{Disclosure, Plan, Scenario, Service};
use crate::target::{self, RunSettings, preflight};
use crate::{client, service};

pub(super) struct Runner {
    pub settings: RunSettings,
    pub services: Services,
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
        folder: &Path,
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
        let services = Services::new(plan, &options.headers, folder);
        let checks = async {
            if let Some(fact) = disclosure(&plan.disclosures).filter(|_| !options.agreed)
                && !confirm(&fact).await
            {
                return Err(Error::PasswordWithheld(fact));
            }
            let check = async |settings: &RunSettings| {
                services.check(plan, settings.allow_remote).await?;
                Ok(preflight::check_all(settings, &plan.trials).await?)
            };
            let checked = check(&settings).await;
            let remote = match &checked {
                Err(Error::Target(target::Error::Redis(client::Error::Remote { address }))) => {
                    address.to_string()
                }
                Err(Error::Service(service::Error::Remote(url))) => url.clone(),
                _ => return checked,
            };
            let named = named_remotes(plan).filter(|other| *other != remote);
            let all =
                distinct([remote.clone()].into_iter().chain(named), PartialEq::eq).join(" and ");
            let fact = format!(
                "Not on this machine: {all}. hotshard will load that hard, which can hurt its other users."
            );
            settings.allow_remote = confirm(&fact).await;
            if settings.allow_remote { check(&settings).await } else { checked }
        };
        let warnings = interrupt.unless_raised(checks).await.ok_or(Error::Interrupted)??;
        Ok(Self {
            settings,
            services,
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

/// The servers and services elsewhere that the plan names. One yes covers them all.
fn named_remotes(plan: &Plan) -> impl Iterator<Item = String> {
    let servers = plan.scenario.redis.url.iter().flat_map(|url| url.addresses());
    let services = plan.trials.iter().filter_map(|trial| match &trial.mitigation.service {
        Some(Service::Url(url)) if !service::address_of(url).is_loopback() => Some(url.to_string()),
        _ => None,
    });
    servers.filter(|address| !address.is_loopback()).map(ToString::to_string).chain(services)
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
