//! What a trial did not put to the test, where only its scenario can tell.

use crate::app::lifetime;
use crate::results::{Stats, Trial, Warning};
use crate::scenario::{Group, TrialPlan};

/// Reads that find a value less often than this have found almost nothing.
const ALMOST_NOTHING: f64 = 0.1;

/// Keys that would have expired within the trial, had its entry not put that off until after it.
pub(super) fn postponed_expiry(plan: &TrialPlan) -> impl Iterator<Item = Warning> {
    let TrialPlan { scenario, mitigation, changes, .. } = plan;
    let end = scenario.duration();
    let postponed = move |(index, group): (usize, &Group)| {
        let ttl = group.ttl?;
        let longest = lifetime(ttl, mitigation.ttl_jitter, 1.0);
        let was_set = changes.iter().any(|change| change.path == format!("keys.{index}.ttl"));
        let was_due = ttl < end || was_set && group.expire_together;
        (was_due && longest >= end).then(|| Warning::ExpiryUntested {
            group: group.name.clone(),
            lifetime_s: longest.as_secs_f64(),
        })
    };
    scenario.keys.iter().enumerate().filter_map(postponed)
}

/// Where hotshard has not loaded the keys: the reads of all keys or of the named hot keys, if nearly all missed.
pub(super) fn found_nothing(plan: &TrialPlan, trial: &Trial) -> Option<Warning> {
    let scenario = &plan.scenario;
    let weights: f64 = scenario.keys.iter().map(|group| group.weight).sum();
    let absent = scenario.keys.iter().map(|group| group.weight / weights * group.absent.fraction());
    let names_hot_keys = trial.measured_phases().any(|phase| !phase.hot_keys.is_empty());
    let too_few = |stats: &Stats, expected: f64| {
        let share = 1.0 - stats.misses as f64 / stats.ok as f64;
        (share < ALMOST_NOTHING * expected).then_some(Warning::FoundNothing { share })
    };
    let of_hot_keys = too_few(&trial.hot, 1.0).filter(|_| names_hot_keys);
    too_few(&trial.total, 1.0 - absent.sum::<f64>())
        .or(of_hot_keys)
        .filter(|_| scenario.redis.read_only || !plan.shares_keys())
}

/// A real service that answered without a command to the servers that hotshard watched.
pub(super) fn redis_unused(trial: &Trial) -> Option<Warning> {
    let direct_writes = trial.service.as_ref()?.direct_writes;
    let watched = trial.nodes.iter().any(|node| node.usage.is_some());
    let demand: u64 = trial.intervals.iter().flat_map(|interval| &interval.demand).sum();
    let had_faults = !trial.faults.is_empty();
    (watched && trial.total.ok > 0 && demand <= direct_writes)
        .then_some(Warning::RedisUnused { had_faults })
}
