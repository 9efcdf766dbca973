//! No mechanism gets help, or harm, that it would not get in production.

use crate::support::{assert_within, run, trials};

#[test]
fn one_x_stays_that_of_the_scenario_whatever_a_sweep_or_a_set_does_to_the_limits() {
    let yaml = "redis: {limits: {ops: 300}}\nkeys: {pattern: k}
phases: [{duration: 500ms, rate: 0.5x, arrivals: even}]
mitigations: [none, {name: larger, set: {redis.limits.ops: 9000}}]";
    let result = run(yaml, &["--sweep", "redis.limits.ops=3000,6000"]).result();
    assert_within(result.capacity.unwrap(), 200.0..=330.0);
    let offered: Vec<_> = result.trials.iter().map(|trial| trial.total.offered).collect();
    assert_eq!(offered, [offered[0]; 3]);
}

#[test]
fn after_a_sell_out_one_key_spares_its_server_as_buckets_do() {
    let [whole, buckets] = trials(
        "redis: {limits: {ops: 1000}}\napps: {pool_timeout: 20s, timeout: 20s}
keys: {pattern: tickets, kind: stock, units: 4, writes: 100%}\nphases: [{duration: 2s, rate: 2500}]
mitigations: [none, {buckets: {count: 2}}]",
        &[],
    );
    for trial in [whole, buckets] {
        assert!(trial.nodes[0].commands < trial.total.offered / 2, "{:?}", trial.nodes);
        assert_eq!(trial.total.timed_out, 0);
    }
}

#[test]
fn a_write_that_reached_some_copies_before_a_breaker_refused_another_has_failed() {
    let [trial] = trials(
        "redis: {shards: 2}\napps: {instances: 1, connections: 32, timeout: 500ms}
keys: {pattern: banner, writes: 100%}
phases: [{duration: 1500ms, rate: 50, warmup: true}, {duration: 1s, rate: 50}]
faults: [{at: 0s, partition: shard-2}, {at: 0s, delay: {node: shard-1, by: 50ms}}]
mitigations: [{scattering: {copies: 2}, circuit_breaker: {requests: 5, errors: 100%, sleep: 1m}}]",
        &[],
    );
    assert_eq!((trial.total.shed, trial.total.ok), (0, 0));
    assert!(trial.total.failed > 0 && trial.total.latency_ms.p50 >= Some(49.0));
}

#[test]
fn demand_is_the_whole_load_though_the_apps_threads_hold_most_of_it_back() {
    let [trial] = trials(
        "redis: {limits: {ops: 300}}\napps: {instances: 2, pipeline: 50, workers: 20, pool_timeout: 1s, timeout: 20s}
keys: {pattern: k}\nphases: [{duration: 2s, rate: 900, arrivals: even}]",
        &[],
    );
    assert!(trial.total.thread_timeouts > 0);
    assert_within(trial.phases[0].demand[0] + trial.total.unsent, 1700..=1800);
}

#[test]
fn known_raises_no_false_alarm_and_a_fleet_detector_pays_for_its_messages() {
    let [known, fleet] = trials(
        "apps: {instances: 4}\nkeys: {pattern: 'k:$id', count: 5}
phases: [{duration: 500ms, rate: 400}, {duration: 1500ms, rate: 400, hot: {key: 'k:9', share: 80%}}]
mitigations:
  - {name: known, l1_cache: {admit: hot}}
  - {name: fleet, l1_cache: {admit: hot}, detect: {client: {scope: fleet, report_every: 250ms}}}",
        &[],
    )
    .map(|trial| trial.detection.unwrap());
    assert_eq!((known.precision, known.messages, known.message_bytes), (Some(1.0), 0, 0));
    // About eight rounds, each with a report from every app and a broadcast to it.
    assert_within(fleet.messages, 32..=96);
    // A key is 3 bytes and its count 8, and there are six keys.
    assert_eq!(fleet.message_bytes % 11, 0);
    assert_within(fleet.message_bytes, fleet.messages * 11 / 2..=fleet.messages * 66);
}
