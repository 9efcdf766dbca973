//! Each mechanism changes what the server sees, and shows its cost.

use hotshard::results::Trial;

use crate::support::{Server, assert_within, start, trials, wait_until};
use crate::traffic::{PATIENT, on};

fn one_key(rate: u32, mitigation: &str) -> String {
    format!(
        "keys: {{pattern: k, size: 1200B}}\nphases: [{{duration: 2s, rate: {rate}}}]\nmitigations: [{mitigation}]\n{PATIENT}"
    )
}

/// Without the one that tried the user's permissions on each shard.
fn gets(server: &Server, trial: &Trial) -> u64 {
    server.calls("get") - u64::from(trial.nodes.iter().map(|node| node.shard).max().unwrap())
}

#[test]
fn each_app_has_its_own_l1_cache_so_redis_sees_about_apps_over_ttl() {
    let server = Server::standalone();
    let trial = on(&server, &one_key(2000, "{l1_cache: {ttl: 250ms}, single_flight: }"));
    // r / (1 + rT/M) for 8 apps is 31.5 a second.
    assert_within(gets(&server, &trial), 32..=72);
    assert_eq!(trial.costs.app_bytes, 1200);
}

#[test]
fn one_edge_cache_serves_all_apps() {
    let server = Server::standalone();
    let trial = on(&server, &one_key(100, "{edge_cache: {ttl: 1m}}"));
    assert_eq!(trial.costs.edge_hits + gets(&server, &trial), trial.total.ok);
    assert_within(gets(&server, &trial), 1..=30);
}

#[test]
fn entries_admission_prewarming_and_from_each_change_the_hits() {
    let [all, few, hot, warm, late] = trials(
        &format!(
            "{PATIENT}\nkeys: {{pattern: 'k:$id', count: 50, zipf: 0}}
phases: [{{duration: 1s, rate: 4000, hot: {{key: 'k:hot', share: 20%}}}}]
mitigations:
  - {{name: all, l1_cache: {{ttl: 1m}}}}
  - {{name: few, l1_cache: {{ttl: 1m, entries: 10}}}}
  - {{name: hot, l1_cache: {{ttl: 1m, admit: hot}}}}
  - {{name: warm, l1_cache: {{ttl: 1m, prewarm: true}}}}
  - {{name: late, l1_cache: {{ttl: 1m}}, from: 500ms}}"
        ),
        &[],
    );
    let hits = |trial: &Trial| trial.total.share(trial.costs.l1_hits).unwrap();
    assert_within(hits(&all), 0.6..=0.91);
    assert_within(hits(&few), 0.1..=0.45);
    assert!(hot.costs.l1_hits < hot.hot.offered && hits(&hot) > 0.1 && hot.setup.foresight);
    assert_eq!(hits(&warm), 1.0);
    assert_within(hits(&late), 0.15..=hits(&all) - 0.1);
}

#[test]
fn scattering_reaches_every_shard_despite_a_hash_tag_and_writes_every_copy() {
    let server = Server::start(3, 0, &[]);
    let trial = on(
        &server,
        &format!(
            "{PATIENT}\nkeys: {{pattern: '{{item}}:$id', count: 1, size: 1kB}}
phases: [{{duration: 1s, rate: 3000, hot: {{key: '{{item}}:1', share: 100%, write_every: 250ms}}}}]
mitigations: [{{scattering: {{copies: 6}}}}]"
        ),
    );
    for node in server.lab.addresses() {
        assert_within(server.calls_at(&node, "get"), 850..=1150);
    }
    let costs = &trial.costs;
    assert_eq!(
        (costs.hot_writes, costs.hot_write_commands, costs.extra_keys, costs.extra_bytes),
        (4, 24, 5, 5000)
    );
    assert_eq!((server.calls("set"), trial.total.misses), (1 + 6 + 24, 0));
}

#[test]
fn split_value_reads_only_the_parts_asked_for() {
    let [whole, all, two] = trials(
        &one_key(
            500,
            "none, {name: all, split_value: {parts: 4}}, {name: two, split_value: {parts: 4, parts_read: 2}}",
        ),
        &[],
    );
    let per_read = |trial: &Trial| {
        (trial.nodes[0].commands / trial.total.ok, trial.nodes[0].bytes / trial.total.ok / 300)
    };
    assert_eq!([&whole, &all, &two].map(per_read), [(1, 4), (4, 4), (2, 2)]);
    assert_eq!((two.costs.extra_keys, two.total.misses), (3, 0));
}

#[test]
fn replicas_share_the_reads_of_a_standalone_server_or_take_them_all() {
    for (read_from, on_primary) in [("all", 0.25..=0.42), ("replicas", 0.0..=0.001)] {
        let server = Server::start(1, 2, &[]);
        let trial = on(
            &server,
            &one_key(1000, &format!("{{replicas: {{per_shard: 2, read_from: {read_from}}}}}")),
        );
        assert_within(
            server.calls_at(&server.address(), "get") as f64 / trial.total.ok as f64,
            on_primary,
        );
        assert_eq!((gets(&server, &trial), trial.total.misses), (trial.total.ok, 0));
    }
}

#[test]
fn a_limiter_admits_no_more_than_its_burst_and_rate_and_may_queue_the_rest() {
    let server = Server::standalone();
    let rejecting = on(&server, &one_key(2000, "{rate_limit: {total: 400, burst: 80}}"));
    assert_eq!(gets(&server, &rejecting), rejecting.total.ok);
    let lag_s = rejecting.generator.lag_ms.max.unwrap() / 1e3;
    assert_within(rejecting.total.ok as f64, 500.0..=80.0 + 400.0 * (2.0 + lag_s));

    let [waiting] = trials(&one_key(600, "{rate_limit: {total: 400, max_wait: 5s}}"), &[]);
    assert_eq!(waiting.total.shed, 0);
    assert!(waiting.costs.waits > 500 && waiting.slowest[0].limiter_ms > 500.0);
}

const SLOW_REDIS: &str = "faults: [{at: 0s, delay: {node: all, by: 100ms}}]";

#[test]
fn single_flight_sends_one_fetch_per_app_at_a_time() {
    let [trial] = trials(&format!("{SLOW_REDIS}\n{}", one_key(1000, "single_flight")), &[]);
    assert_within(trial.nodes[0].commands, 8..=8 * 21 + 100);
    assert_eq!(trial.total.ok, trial.total.offered);
}

#[test]
fn a_breaker_frees_the_workers_that_a_dead_node_would_hold() {
    let [none, broken] = trials("redis: {shards: 3}\napps: {instances: 2, workers: 10, pool_timeout: 400ms, timeout: 400ms}
keys: {pattern: 'k:$id', count: 1000, zipf: 0}\nphases: [{duration: 2s, rate: 600, warmup: true}, {duration: 2s, rate: 600}]
faults: [{at: 0s, partition: shard-2}]\nmitigations: [none, {circuit_breaker: {requests: 10, sleep: 1m}}]", &[]);
    assert_within(none.total.success().unwrap(), 0.0..=0.35);
    assert_within(broken.total.success().unwrap(), 0.5..=0.72);
    assert!(broken.total.shed > 250 && broken.nodes[1].demand == 0);
}

#[test]
fn retries_make_the_attempts_that_were_asked_for() {
    let [trial] = trials("apps: {pool_timeout: 50ms, timeout: 50ms, retry: {attempts: 3, backoff: 1ms}}\nkeys: {pattern: k}
phases: [{duration: 300ms, rate: 100, warmup: true}, {duration: 1s, rate: 100, arrivals: even}]\nfaults: [{at: 0s, partition: all}]", &[]);
    assert_eq!(trial.costs.retries, 2 * (trial.total.timed_out - trial.total.unsent));
    assert!(trial.total.ok == 0 && trial.total.latency_ms.p50.unwrap() >= 100.0);
}

#[test]
fn error_replies_are_never_counted_as_served() {
    for (sabotage, mend, code) in [
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "OOM"),
        ("ACL SETUSER default -set", "PING", "NOPERM"),
    ] {
        let server = Server::standalone();
        let yaml = format!(
            "{PATIENT}\nkeys: {{pattern: k, writes: 100%}}\nphases: [{{duration: 3s, rate: 500}}]"
        );
        let running = start(&yaml, &["--url", &server.url()]);
        wait_until(|| server.calls("set") > 50);
        server.ask::<()>(sabotage);
        let [trial] = running.finish().trials();
        server.ask::<()>(mend);
        assert_eq!(
            (trial.total.ok, trial.errors[code]),
            (server.calls("set") - 2, trial.total.failed)
        );
    }
}

#[test]
fn only_per_shard_of_the_labs_replicas_take_reads() {
    let [trial] = trials(
        &format!("redis: {{replicas: 2}}\n{}", one_key(200, "{replicas: {per_shard: 1}}")),
        &[],
    );
    assert_eq!(trial.nodes.iter().filter(|node| node.demand > 0).count(), 2);
}

#[test]
fn a_request_whose_retry_is_shed_keeps_its_latency() {
    let [trial] = trials(
        "apps: {instances: 1, timeout: 200ms, retry: {attempts: 2}}\nkeys: {pattern: k}
phases: [{duration: 300ms, rate: 1, warmup: true}, {duration: 1s, rate: 1, arrivals: even}]
faults: [{at: 0s, partition: all}]\nmitigations: [{circuit_breaker: {requests: 1}}]",
        &["--set", "phases.0.arrivals=even"],
    );
    assert!(trial.total.shed == 0 && trial.total.latency_ms.max >= Some(200.0));
}

/// These saturate the CPU, so `make test` runs them one at a time.
mod alone {
    use super::*;

    #[test]
    fn a_connection_that_closes_mid_pipeline_is_opened_again() {
        let server = Server::standalone();
        let yaml = "apps: {pipeline: 16, pool_timeout: 20s, timeout: 20s}\nkeys: {pattern: k, writes: 50%}\nphases: [{duration: 3s, rate: max}]";
        let running = start(yaml, &["--url", &server.url()]);
        wait_until(|| server.calls("get") > 1000);
        // Paused first, so that every connection has commands in flight when it is closed.
        let mut admin = server.connect(&server.address());
        redis::cmd("CLIENT").arg(("PAUSE", 20_000, "WRITE")).exec(&mut admin).unwrap();
        wait_until(|| server.stat("blocked_clients") == 16);
        redis::cmd("CLIENT").arg(("KILL", "TYPE", "normal")).exec(&mut admin).unwrap();
        redis::cmd("CLIENT").arg("UNPAUSE").exec(&mut admin).unwrap();
        let before = server.calls("get");
        let [trial] = running.finish().trials();
        assert_within(trial.total.failed, 16..=8 * 2 * 16);
        assert_eq!(trial.errors["connection lost"], trial.total.failed);
        assert!(server.calls("get") > before + 1000);
    }
}
