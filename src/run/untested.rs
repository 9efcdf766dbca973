//! What a trial did not put to the test, where only its scenario can tell.

use std::time::Duration;

use crate::app::lifetime;
use crate::results::{Clause, Stats, Trial, Warning};
use crate::scenario::{Group, Invalidate, TrialPlan};

/// Reads that find a value less often than this have found almost nothing.
const ALMOST_NOTHING: f64 = 0.1;

/// Keys that would have expired within the trial, had its entry not put that off until after it.
pub(super) fn postponed_expiry(plan: &TrialPlan) -> impl Iterator<Item = Warning> {
    let TrialPlan { scenario, mitigation, changes, .. } = plan;
    let end = scenario.duration();
    let postponed = move |(index, group): (usize, &Group)| {
        let ttl = group.ttl?;
        // A cache that is never told of an expiry hides it for as long as its own TTL.
        let l1 = mitigation.l1_cache.filter(|it| it.invalidate != Invalidate::Tracking);
        let caches = l1.map(|it| it.ttl).into_iter().chain(mitigation.edge_cache.map(|it| it.ttl));
        let hiding = caches.filter(|_| group.expire_together);
        let longest = hiding.fold(lifetime(ttl, mitigation.ttl_jitter, 1.0), Duration::max);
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

/// A real service's answers that lack the value, in the groups whose other answers hold it. With an
/// origin, they may have come from its database.
pub(super) fn value_missing(plan: &TrialPlan, trial: &Trial) -> Option<Warning> {
    let showing = trial.groups.iter().filter(|group| group.stats.with_value > 0);
    let answers: u64 = showing.map(|group| group.stats.without_value).sum();
    let decisive = trial.goal.as_ref().is_some_and(|goal| {
        trial.measured_phases().map(|phase| phase.of(goal.of)).any(|stats| {
            let right = stats.share(stats.ok - stats.without_value.min(answers));
            right.is_some_and(|share| goal.misses(Clause::Success, share))
        })
    });
    (answers > 0 && plan.scenario.origin.is_none())
        .then_some(Warning::ValueMissing { answers, decisive })
}
