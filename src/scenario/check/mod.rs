//! Refuses what cannot be run, and any setting that would have no effect.

mod commands;
mod faults;
mod idle;
mod keys;
mod mitigation;
mod phases;
mod rate_limit;
mod rules;
mod servers;
mod service;
mod sharing;
mod trial;

pub(super) use idle::idle_settings;
pub(super) use rules::name as check_name;
use rules::{Checked, Written, count, name, names, require};
pub(super) use servers::same_server;
pub(super) use trial::Trial;

use super::{Deployment, Scenario, limits};

/// All that does not depend on the entry of `mitigations`.
pub(super) fn scenario(scenario: &Scenario, written: Written) -> Checked {
    name("name", &scenario.name)?;
    servers::check(scenario)?;
    if let Some(idle) = idle_settings(scenario).into_iter().find(|it| written(&it.path.join("."))) {
        return Err(idle);
    }
    keys::check(scenario)?;
    phases::check(scenario)?;
    count("faults", scenario.faults.len(), limits::FAULTS)?;
    count("mitigations", scenario.mitigations.len(), limits::TRIALS)?;
    names("mitigations", scenario.mitigations.iter().map(|entry| &entry.name))?;
    for (index, entry) in scenario.mitigations.iter().enumerate() {
        require!(
            !entry.name.contains(','),
            "mitigations.{index}.name",
            "`--only` takes commas between names; leave the comma out"
        );
    }
    Ok(())
}

/// All that depends on the entry.
pub(super) fn trial(trial: &Trial, written: Written) -> Checked {
    mitigation::check(trial, written)?;
    let Trial { scenario, entry, .. } = *trial;
    require!(
        scenario.redis.topology != Some(Deployment::Endpoint)
            || trial.mitigation().replicas.is_none(),
        "mitigations.{entry}.replicas",
        "an endpoint leads only to the primary; use `topology: sentinel`, or leave the trial out"
    );
    sharing::read_only(trial)?;
    sharing::sliced(trial)?;
    faults::check(trial)?;
    service::check(trial)?;
    trial.has_capacity()
}
