//! What the trial of a real service needs, and what cannot reach one.

use super::rules::{Checked, require};
use super::trial::Trial;
use crate::base::units::Share;
use crate::scenario::{ActsOn, Service};

pub fn check(trial: &Trial) -> Checked {
    let scenario = trial.scenario;
    let Some(service) = &trial.mitigation().service else { return Ok(()) };
    let hot_keys = scenario.hot_keys();
    for (index, group) in scenario.keys.iter().enumerate() {
        let is_asked = group.weight > 0.0 || hot_keys.iter().any(|hot| hot.group == index);
        require!(
            !is_asked || group.writes == Share::ALL || group.route(false).is_some(),
            "keys.{index}.http",
            "`--service` needs the request that reads these keys, as in `http: /product/$id`"
        );
    }

    // Only the lab's nodes announce relays, and only a service that hotshard starts is told of them.
    let is_started = matches!(service, Service::Command(_));
    let in_lab = scenario.redis.url.is_none();
    let through_lab = "use the lab, and let hotshard start the service: `--service NAME=COMMAND`";
    for (index, fault) in scenario.faults.iter().enumerate() {
        let (applies, why) = match fault.action.needs().acts_on {
            ActsOn::Origin => (false, "the service has a database of its own; leave the fault out"),
            ActsOn::Apps => (is_started, "hotshard restarts only what it has started"),
            ActsOn::Links(_) => (is_started && in_lab, through_lab),
            ActsOn::Servers(..) | ActsOn::Values(_) => (is_started || !in_lab, through_lab),
        };
        require!(applies, "faults.{index}", "it cannot reach this service: {why}");
    }
    let limits = scenario.redis.limits;
    require!(
        limits.ops.is_none() && limits.bandwidth.is_none() || is_started && in_lab,
        "redis.limits",
        "this service's commands do not cross the limited link; remove it, or {through_lab}"
    );
    Ok(())
}
