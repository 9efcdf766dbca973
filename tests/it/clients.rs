//! Apps that fail as real client libraries do, by the servers' own counts.

use hotshard::results::{Resource, Trial};

use crate::support::{Server, assert_within, run, trials};

fn opened_at_the_servers(trial: &Trial) -> u64 {
    trial.nodes.iter().map(|node| node.usage.unwrap().connections.unwrap()).sum()
}

fn served_at_the_end(trial: &Trial) -> f64 {
    trial.phases.last().unwrap().stats.success().unwrap()
}

#[test]
fn with_default_settings_a_storm_of_reconnects_outlives_its_spike() {
    let ran = run(
        "redis: {limits: {ops: 200}}
apps: {instances: 2, connections: 80, pool_timeout: 400ms, timeout: 400ms}
keys: {count: 100}
phases: [{duration: 2s, rate: 400}, {duration: 3s, rate: 80}, {duration: 1s, rate: 80}]
mitigations: [none, {name: keep, set: {apps.on_timeout: keep}}]",
        &[],
    );
    let [closing, keeping] = ran.trials();
    assert!(served_at_the_end(&closing) < 0.1 && served_at_the_end(&keeping) > 0.8);
    assert_eq!(keeping.connections_opened(), 0);
    let opened = closing.connections_opened();
    assert!(opened > 400 && opened_at_the_servers(&closing).abs_diff(opened) < opened / 4);
    assert_eq!(closing.bottlenecks(&closing.phases[2])[0].kind, Resource::Commands);
    assert!(ran.text().contains("connections to Redis opened"), "{}", ran.stdout);
}

#[test]
fn a_connection_for_each_request_logs_in_each_time_and_serves_its_miss_and_its_fill() {
    let server = Server::start(1, 0, &[]);
    let yaml = "apps: {client: phpredis, instances: 1, connections: 20}
keys: {count: 1M, zipf: 0, preload: 0}
origin: {latency: 1ms}
phases: {duration: 1s, rate: 100, arrivals: even}";
    let [trial] = trials(yaml, &["--url", &server.url()]);
    assert_eq!((trial.total.ok, trial.total.misses), (100, 100));
    // The last request may begin after the last interval has closed.
    assert_within(trial.connections_opened(), 50..=100);
    assert_within(server.calls("auth"), 100..=115);
}

#[test]
fn a_client_that_keeps_its_connection_on_readonly_never_writes_again() {
    let [follows, stays] = trials(
        "redis: {topology: endpoint, config: {down-after-milliseconds: 1000}}
apps: {instances: 2}
keys: {pattern: k, writes: 100%}
phases: [{duration: 3s, rate: 100}, {duration: 1s, rate: 100}]
faults: {at: 500ms, failover: hot-primary}
mitigations: [none, {name: keep, set: {apps.on_readonly: keep}}]",
        &[],
    );
    assert!(served_at_the_end(&follows) > 0.8 && served_at_the_end(&stays) == 0.0);
}

#[test]
fn under_sentinel_queued_commands_go_to_the_new_primary_unless_the_client_never_asks() {
    let [queues, stays] = trials(
        "redis: {topology: sentinel, config: {down-after-milliseconds: 1500}}
apps: {instances: 2, retry: {max_backoff: 200ms}}
keys: {count: 10}
phases: [{duration: 7s, rate: 50}, {duration: 1s, rate: 50}]
faults: {at: 1s, kill: hot-primary}
mitigations:
  - {name: ioredis, set: {apps.client: ioredis}}
  - {name: glide, set: {apps.client: glide}}",
        &[],
    );
    assert_eq!(queues.total.ok, queues.total.offered);
    assert!(queues.total.latency_ms.max > Some(1000.0));
    assert_eq!(served_at_the_end(&stays), 0.0);
}

#[test]
fn requests_with_no_timeout_are_given_up_on_after_the_last_phase() {
    let [trial] = trials(
        "apps: {client: ioredis, workers: 5}
keys: {count: 10}
phases: {duration: 1s, rate: 200}
faults: {at: 200ms, partition: all}",
        &[],
    );
    assert!(trial.total.timed_out > 50 && trial.total.failed == 0, "{:?}", trial.total);
    assert!(trial.total.latency_ms.max > Some(20_000.0));
}
