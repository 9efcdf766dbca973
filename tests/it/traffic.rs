//! The load is what the scenario says, by the server's own counts.

use crate::support::{Server, assert_within, trials};
use hotshard::results::{Trial, Warning};

/// Timeouts so long that a busy machine loses no request.
pub const PATIENT: &str = "apps: {pool_timeout: 20s, timeout: 20s}";

pub fn on(server: &Server, yaml: &str) -> Trial {
    let [trial] = trials(yaml, &["--url", &server.url()]);
    trial
}

fn commands(trial: &Trial) -> u64 {
    trial.nodes.iter().map(|node| node.commands).sum()
}

/// The GETs for each key that the server sees during a run, without the prefix.
pub fn reads_seen(server: &Server, yaml: &str) -> (Trial, std::collections::HashMap<String, u64>) {
    let mut monitor = server.connect(&server.address());
    redis::cmd("MONITOR").exec(&mut monitor).unwrap();
    let trial = on(server, yaml);
    server.ask::<()>("ECHO the-end");
    let lines = std::iter::repeat_with(|| {
        redis::from_redis_value::<String>(monitor.recv_response().unwrap()).unwrap()
    });
    let mut reads = std::collections::HashMap::new();
    for line in lines.take_while(|line| !line.contains("the-end")) {
        if let Some((_, name)) = line.split_once(r#""GET" "hotshard:"#) {
            *reads
                .entry(name.split_once(':').unwrap().1.trim_end_matches('"').to_owned())
                .or_default() += 1;
        }
    }
    (trial, reads)
}

#[test]
fn a_hot_key_loads_one_node_of_three_and_each_node_counts_what_was_reported() {
    let server = Server::start(3, 0, &[]);
    let trial = on(
        &server,
        &format!(
            "{PATIENT}\nkeys: {{pattern: 'k:$id', count: 5000, zipf: 0}}
phases: [{{duration: 1s, rate: 5000, hot: {{key: 'k:7', share: 90%}}}}]"
        ),
    );
    for address in server.lab.addresses() {
        let node = trial.nodes.iter().find(|node| node.address == address.to_string()).unwrap();
        // One GET on each node tried the user's permissions.
        assert_eq!(
            (node.commands, node.demand),
            (server.calls_at(&address, "get") - 1, node.commands)
        );
    }
    assert_within(trial.peak / trial.total.offered as f64, 0.91..=0.95);
    assert_within(trial.skew.unwrap(), 2.7..=2.9);
    assert_eq!(
        trial.nodes.iter().max_by_key(|node| node.demand).unwrap().shard,
        trial.top_keys[0].shard
    );
}

#[test]
fn a_partial_preload_gives_the_misses_that_the_server_counts_and_a_warning() {
    let server = Server::standalone();
    let yaml = format!(
        "{PATIENT}\nkeys: {{pattern: 'k:$id', count: 5000, zipf: 0, preload: 10%}}\nphases: [{{duration: 1s, rate: 4000}}]"
    );
    let trial = on(&server, &yaml);
    assert_eq!(trial.total.misses, server.stat("keyspace_misses"));
    assert_within(trial.total.share(trial.total.misses).unwrap(), 0.88..=0.92);
    assert!(trial.warnings.iter().any(|warning| matches!(warning, Warning::Misses { .. })));
}

#[test]
fn a_low_rate_over_many_connections_is_exact_and_spread_through_the_second() {
    for shards in [1, 3] {
        let [trial] = trials(&format!(
            "redis: {{shards: {shards}}}\napps: {{instances: 20, connections: 10, pool_timeout: 20s, timeout: 20s}}
keys: {{pattern: 'k:$id', count: 100}}\nphases: [{{duration: 2s, rate: 100, arrivals: even}}]"
        ), &[]);
        assert_eq!(
            trial.intervals.iter().map(|interval| interval.stats.ok).collect::<Vec<_>>(),
            [10; 20]
        );
    }
}

#[test]
fn every_trial_gets_the_same_requests_whatever_its_place_and_the_threads() {
    let yaml = format!(
        "{PATIENT}\nkeys: {{pattern: 'k:$id', count: 1000, writes: 5%}}\nphases: [{{duration: 600ms, rate: {{from: 500, to: 4000}}}}]
mitigations: [none, l1_cache, {{name: none-again}}]"
    );
    let offered = |trial: &Trial| {
        (
            trial.intervals.iter().map(|i| i.stats.offered).collect::<Vec<_>>(),
            trial.top_keys.clone(),
        )
    };
    let [first, cached, last] = trials(&yaml, &[]);
    let [threaded] = trials(&yaml, &["--threads", "3", "--only", "none"]);
    let [reseeded] = trials(&yaml, &["--seed", "7", "--only", "none"]);
    assert!([&cached, &last, &threaded].into_iter().all(|trial| offered(trial) == offered(&first)));
    assert_ne!(offered(&reseeded), offered(&first));
    assert_eq!((commands(&first), threaded.generator.threads), (commands(&last), 3));
}

#[test]
fn scale_weights_and_a_hot_rate_set_what_is_offered() {
    let [trial] = trials(&format!(
        "{PATIENT}\nkeys: [{{name: a, pattern: 'a:$id', count: 9, weight: 3}}, {{name: b, pattern: 'b:$id', count: 9}}]
phases:
  - {{duration: 300ms, rate: 1000, arrivals: even, warmup: true}}
  - {{duration: 1s, rate: 1000, arrivals: even, hot: {{key: 'a:x', rate: 250}}}}"
    ), &["--scale", "2"]);
    assert_eq!(
        (trial.phases[0].stats.offered, trial.bystanders.offered, trial.hot.offered),
        (600, 2000, 500)
    );
    assert_within(trial.groups[1].stats.offered, 420..=580);
}

#[test]
fn sizes_in_a_range_are_the_bytes_that_the_server_sends() {
    let server = Server::standalone();
    let yaml = format!(
        "{PATIENT}\nkeys: {{pattern: 'k:$id', count: 200, zipf: 0, size: {{min: 1kB, max: 9kB}}}}\nphases: [{{duration: 1s, rate: 2000}}]"
    );
    let trial = on(&server, &yaml);
    assert_within(trial.nodes[0].bytes / trial.total.ok, 4500..=5600);
    assert_within(
        server.stat("total_net_output_bytes") as f64 / trial.nodes[0].bytes as f64,
        0.97..=1.03,
    );
}

#[test]
fn a_trace_is_replayed_key_for_key() {
    let trace = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&trace, "a\nb\na\n商品\na\nb\na\nc\n").unwrap();
    let yaml =
        format!("{PATIENT}\nkeys: {{}}\nphases: [{{duration: 1s, rate: 800, arrivals: even}}]");
    let [trial] = trials(&yaml, &["--set", &format!("keys.trace={}", trace.path().display())]);
    let mut top: Vec<_> =
        trial.top_keys.iter().map(|top| (top.key.as_str(), top.requests)).collect();
    top.sort();
    assert_eq!(
        (top, trial.total.misses),
        (vec![("a", 400), ("b", 200), ("c", 100), ("商品", 100)], 0)
    );
}

#[test]
fn custom_commands_are_run_as_written() {
    let server = Server::standalone();
    let trial = on(
        &server,
        &format!(
            "{PATIENT}\nphases: [{{duration: 500ms, rate: 2000}}]
keys:
  pattern: cart:$id
  count: 50
  kind: custom
  writes: 20%
  setup: [[HSET, $key, items, '0']]
  read: [HGETALL, $key]
  write: [HINCRBY, $key, items, '1']"
        ),
    );
    assert_eq!(
        (server.calls("hset") - 1, server.calls("hgetall") + server.calls("hincrby") - 2),
        (50, trial.total.ok)
    );
    assert_eq!((trial.total.misses, trial.total.stale, server.keys().len()), (0, None, 0));
}

/// These saturate the CPU, so `make test` runs them one at a time.
mod alone {
    use super::*;

    #[test]
    fn more_than_four_gibibytes_are_counted_in_full() {
        let [trial] = trials(
            "apps: {pool_timeout: 200s, timeout: 200s}\nkeys: {pattern: k, size: 4MiB}
phases: [{duration: 2s, rate: 550, arrivals: even}]",
            &[],
        );
        assert_eq!(trial.total.ok, 1100);
        assert_within(trial.nodes[0].bytes, 1100 << 22..=(1100 << 22) + 100_000);
    }

    #[test]
    fn the_server_sees_the_zipf_shares_of_the_theory() {
        for (zipf, share) in [(0.0, 0.001), (0.99, 0.1294), (2.0, 0.6083)] {
            let yaml = format!(
                "{PATIENT}\nkeys: {{pattern: 'k:$id', count: 1000, zipf: {zipf}}}\nphases: [{{duration: 1s, rate: 8000}}]"
            );
            let (trial, reads) = reads_seen(&Server::standalone(), &yaml);
            assert_within(
                reads["k:1"] as f64 / trial.total.offered as f64,
                share - 0.015..=share + 0.015,
            );
            assert_eq!(trial.hot.offered, reads["k:1"]);
            assert!(trial.top_keys.iter().all(|top| top.requests == reads[&top.key]));
        }
    }

    #[test]
    fn a_pipeline_that_runs_flat_out_reports_the_commands_that_the_server_received() {
        let server = Server::standalone();
        let trial = on(
            &server,
            "apps: {instances: 3, connections: 2, pipeline: 10, pool_timeout: 20s, timeout: 20s}
keys: {pattern: 'k:$id', count: 100, writes: 30%}\nphases: [{duration: 500ms, rate: max}]",
        );
        let (probes, preload) = (2, 100);
        assert_eq!(commands(&trial), server.calls("get") + server.calls("set") - probes - preload);
        assert_eq!((trial.total.ok, trial.generator.lag_p99_ms), (commands(&trial), None));
        assert_within(server.calls("set") as f64 / commands(&trial) as f64, 0.2..=0.5);
    }

    #[test]
    fn connections_and_pipeline_bound_what_is_in_flight() {
        // With each round trip 100 ms long, the requests of a second are ten times those in flight.
        let yaml = "apps: {instances: 2, connections: 3, pipeline: 1, timeout: 20s, pool_timeout: 20s}
keys: {pattern: k}\nphases: [{duration: 1s, rate: max}]\nfaults: [{at: 0s, delay: {node: all, by: 100ms}}]
mitigations: [none, {name: deep, set: {apps.pipeline: 5}}, {name: wide, set: {apps.connections: 15}}]";
        let late = |trial: Trial| {
            trial.intervals[3..].iter().map(|interval| interval.stats.offered).sum::<u64>()
        };
        let [plain, deep, wide] = trials(yaml, &[]).map(late);
        assert_within(plain, 12..=48);
        assert_within(deep, 60..=240);
        assert_within(wide, 60..=240);
    }
}
