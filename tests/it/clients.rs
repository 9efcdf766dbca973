//! Apps that fail as real client libraries do, by the servers' own counts.

use hotshard::results::{Queue, Resource, Trial, Warning};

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
    assert_eq!(trial.connections_opened(), 100);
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

#[test]
fn a_pass_on_a_growing_queue_of_connections_or_of_the_pool_is_warned_about() {
    for (settings, queue) in [
        ("redis: {limits: {ops: 400}}\napps: {client: phpredis}", Queue::Node),
        (
            "apps: {client: jedis, instances: 1}\nfaults: {at: 0s, delay: {node: all, by: 160ms}}",
            Queue::AppPool,
        ),
    ] {
        let load = "keys: {count: 10}\nphases: {duration: 3s, rate: 100}\nslo: {success: 99%}";
        let [trial] = trials(&format!("{settings}\n{load}"), &[]);
        assert!(trial.warnings.contains(&Warning::NotSustained { queue }), "{:?}", trial.warnings);
    }
}

#[test]
fn a_librarys_defaults_are_never_those_of_another_topology() {
    let (cluster, standalone) = (Server::start(2, 0, &[]), Server::standalone());
    let yaml = "apps: {client: jedis}\nkeys: {count: 10}\nphases: {duration: 200ms, rate: 50}";
    for (server, scenario, fix) in [
        (&cluster, yaml.to_owned(), "redis.topology=cluster"),
        (&standalone, format!("{yaml}\nredis: {{shards: 3}}"), "redis.topology=endpoint"),
    ] {
        run(&scenario, &["--url", &server.url()]).assert_stopped(2, fix);
        let ran = run(&scenario, &["--url", &server.url(), "--set", fix]);
        assert!(ran.trials::<1>()[0].total.ok > 0 && !ran.stderr.contains("redis.topology"));
    }
}
