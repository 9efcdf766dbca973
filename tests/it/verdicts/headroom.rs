//! Headroom is a load that can be held.

use hotshard::results::{Queue, Verdict};

use crate::support::{assert_within, start_with};

#[test]
fn a_load_that_passes_only_because_the_phase_is_short_is_not_headroom() {
    // Nothing times out, so every scale meets the goal while the node's queue grows.
    let yaml = "redis: {limits: {ops: 500}}
apps: {pool_timeout: 20s, timeout: 20s}
keys: {pattern: k}
phases: {duration: 600ms, rate: 300, arrivals: even}
slo: {success: 99.9%}";
    let [trial] = start_with("headroom", yaml, |command| command).finish().trials();
    let search = trial.search.unwrap();
    assert_within(search.rate.unwrap(), 380.0..=500.0);
    let doubled = search.steps[1];
    assert_eq!((doubled.verdict, doubled.growing_queue), (Verdict::Fail, Some(Queue::Node)));
    let at_best = search.steps.iter().filter(|step| Some(step.scale) == trial.headroom);
    assert_eq!(at_best.filter(|step| step.verdict == Verdict::Pass).count(), 2);
}

#[test]
fn a_limiters_burst_is_not_headroom() {
    let yaml = "apps: {instances: 2, pool_timeout: 20s, timeout: 20s}\nkeys: {pattern: k}
phases: {duration: 500ms, rate: 80, arrivals: even}
mitigations: {rate_limit: {total: 100}}\nslo: {}";
    let [trial] = start_with("headroom", yaml, |command| command).finish().trials();
    assert_within(trial.search.unwrap().rate.unwrap(), 80.0..=100.0);
}
