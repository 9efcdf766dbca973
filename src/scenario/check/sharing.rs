//! What `read_only` and `--slice` rule out.

use super::{Checked, Trial, require};
use crate::scenario::{Detect, Invalidate, Kind, Scope, Share};

pub fn read_only(trial: &Trial) -> Checked {
    let (scenario, entry, at) = (trial.scenario, trial.mitigation(), trial.entry);
    let is_custom = scenario.keys.iter().all(|group| group.kind == Kind::Custom);
    require!(
        scenario.slo.as_ref().is_none_or(|slo| slo.staleness.is_none())
            || !(scenario.redis.read_only || is_custom || trial.slices.is_some()),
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
    let writers = [
        ("scattering", entry.scattering.is_some()),
        ("buckets", entry.buckets.is_some()),
        ("split_value", entry.split_value.is_some()),
        (
            "l1_cache.invalidate",
            entry.l1_cache.is_some_and(|l1| l1.invalidate == Invalidate::Pubsub),
        ),
    ];
    for (name, writes) in writers {
        require!(!writes, "mitigations.{at}.{name}", "it has to write, and {why}");
    }
    Ok(())
}

pub fn sliced(trial: &Trial) -> Checked {
    let Some(slices) = trial.slices else { return Ok(()) };
    let (scenario, entry, at) = (trial.scenario, trial.mitigation(), trial.entry);
    let why = "lives in one process, so slices cannot share it";
    let (redis, apps) = (&scenario.redis, scenario.apps.instances);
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
        require!(!fault.action.acts_on_link(), "faults.{index}", "the shaped link {why}");
    }
    require!(entry.edge_cache.is_none(), "mitigations.{at}.edge_cache", "the one cache {why}");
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
