//! What `read_only` and `--slice` rule out.

use super::rules::{Checked, require};
use super::trial::Trial;
use crate::base::units::Share;
use crate::scenario::faults::ActsOn;
use crate::scenario::{Detect, Kind, Scope};

pub fn read_only(trial: &Trial) -> Checked {
    let scenario = trial.scenario;
    let entry = trial.mitigation();
    let at = trial.entry;
    let is_known = |group| scenario.knows_staleness(group, trial.slices.is_some());
    require!(
        scenario.slo.as_ref().is_none_or(|slo| slo.staleness.is_none())
            || scenario.keys.iter().any(is_known),
        "slo.staleness",
        "staleness cannot be known with `read_only`, with slices or for `custom` keys; remove it"
    );
    if !scenario.redis.read_only {
        return Ok(());
    }
    let why = "`redis.read_only` writes nothing";
    for (index, group) in scenario.keys.iter().enumerate() {
        require!(group.writes == Share::NONE, "keys.{index}.writes", "{why}; set it to 0");
        require!(group.kind != Kind::Stock, "keys.{index}.kind", "{why}, so it sells no stock");
    }
    for (index, phase) in scenario.phases.iter().enumerate() {
        for (number, hot) in phase.hot.iter().enumerate() {
            require!(hot.write_every.is_none(), "phases.{index}.hot.{number}.write_every", "{why}");
        }
    }
    require!(scenario.origin.is_none(), "origin", "{why}, so it cannot fill the cache");
    if let Some(setting) = entry.needs().find_map(|needs| needs.writes) {
        require!(false, "mitigations.{at}.{setting}", "it has to write, and {why}");
    }
    Ok(())
}

pub fn sliced(trial: &Trial) -> Checked {
    let Some(slices) = trial.slices else { return Ok(()) };
    let scenario = trial.scenario;
    let entry = trial.mitigation();
    let at = trial.entry;
    let why = "lives in one process, so slices cannot share it";
    let redis = &scenario.redis;
    let apps = scenario.apps.instances;
    require!(redis.url.is_some(), "redis", "the lab {why}; give `--url`");
    require!(
        !redis.read_only,
        "redis.read_only",
        "slices keep in step through keys that they write; remove it"
    );
    require!(redis.limits.ops.is_none(), "redis.limits.ops", "the shaped link {why}");
    require!(redis.limits.bandwidth.is_none(), "redis.limits.bandwidth", "the shaped link {why}");
    require!(slices <= apps, "apps.instances", "{apps} apps are too few for {slices} slices");
    require!(
        scenario.origin.as_ref().is_none_or(|origin| origin.url.is_some()),
        "origin",
        "the modelled origin {why}; give `origin.url`"
    );
    for (index, group) in scenario.keys.iter().enumerate() {
        require!(group.kind != Kind::Stock, "keys.{index}.kind", "the audit of stock {why}");
    }
    for (index, fault) in scenario.faults.iter().enumerate() {
        let on_link = matches!(fault.action.needs().acts_on, ActsOn::Links(_));
        require!(!on_link, "faults.{index}", "the shaped link {why}");
    }
    for mechanism in entry.mechanisms() {
        let name = mechanism.name();
        require!(!mechanism.needs().one_process, "mitigations.{at}.{name}", "it {why}");
    }
    require!(
        !matches!(
            entry.detect,
            Detect::Proxy(_) | Detect::Server(_) | Detect::Client { scope: Scope::Fleet, .. }
        ),
        "mitigations.{at}.detect",
        "the count for the whole fleet {why}"
    );
    Ok(())
}
