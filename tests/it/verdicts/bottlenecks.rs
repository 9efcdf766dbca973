//! The report says what filled.

use hotshard::results::Resource::{AppPool, AppThreads, Commands, Cpu, Link, Memory, OriginPool};
use hotshard::results::{Resource, Trial, Verdict, Warning};

use crate::support::{Server, assert_within, run, trials};

/// In the last phase.
fn filled(trial: &Trial) -> Vec<Resource> {
    trial.bottlenecks(trial.phases.last().unwrap()).iter().map(|it| it.kind).collect()
}

#[test]
fn a_link_that_fills_is_named_and_charted_in_bytes() {
    let yaml = "redis: {shards: 3, limits: {bandwidth: 2MB}}
apps: {instances: 10, connections: 4, timeout: 1s, pool_timeout: 1s}
keys: {pattern: 'k:$id', count: 5000, size: 200B, zipf: 0.5}
phases: {duration: 2s, rate: 600, hot: {key: 'k:big', rate: 60, size: 50KB}}
mitigations: [none, {name: shrink, set: {phases.hot.size: 5KB}}]
slo: {p90: 100ms}";
    let ran = run(yaml, &[]);
    let [none, shrink] = ran.trials();
    assert_eq!((filled(&none), filled(&shrink)), (vec![Link], vec![]));
    let hot = none.nodes.iter().max_by_key(|node| node.bytes).unwrap();
    assert!(ran.text().contains(&format!("The bottleneck in “none”: shard {}'s link.", hot.shard)));
    let page = std::fs::read_to_string(ran.out().join("report.html")).unwrap();
    assert!(page.contains("Bytes a second at each node") && page.contains("byte skew"));
}

#[test]
fn replies_that_evict_the_keys_fail_the_trial_and_are_named() {
    let yaml = "redis: {config: {maxmemory-policy: allkeys-lru}}
keys: {pattern: 'k:$id', count: 400, size: 20KB, zipf: 0}
phases: [{duration: 1s, rate: 300}, {duration: 1s, rate: 300}]
faults: {at: 500ms, max_memory: {node: all, size: 4MB}}
slo: {success: 99.9%}";
    let ran = run(yaml, &[]);
    let [trial] = ran.trials();
    assert_eq!((trial.verdict, filled(&trial)), (Some(Verdict::Fail), vec![Memory]));
    assert_within(trial.evictions(), 150..=400);
    let text = ran.text();
    assert!(text.contains("shard 1's memory (") && text.contains("which evicted"), "{text}");
    assert!(!text.contains("Raise `preload`"), "{text}");
}

#[test]
fn keys_that_the_preload_evicts_are_counted() {
    let [trial] = trials(
        "redis: {config: {maxmemory: 4MB, maxmemory-policy: allkeys-lru}}
keys: {pattern: 'k:$id', count: 400, size: 20KB}\nphases: {duration: 500ms, rate: 100}",
        &[],
    );
    let early = |it: &Warning| matches!(it, Warning::Evictions { in_preload: 150.., .. });
    assert!(trial.warnings.iter().any(early), "{:?}", trial.warnings);
}

#[test]
fn a_full_node_is_named_before_the_threads_that_wait_for_it() {
    let yaml = "redis: {shards: 3, limits: {ops: 300}}
apps: {instances: 2, connections: 1, pipeline: 200, workers: 30, pool_timeout: 1s, timeout: 1s}
keys: {pattern: 'k:$id', count: 100}
phases: {duration: 2s, rate: 1000, hot: {key: 'k:1', share: 90%}}";
    let ran = run(yaml, &[]);
    let [trial] = ran.trials();
    assert_eq!(filled(&trial), [Commands, AppThreads]);
    assert!(ran.text().contains("'s limit on commands, then the apps' threads."), "{}", ran.text());
}

#[test]
fn a_small_origin_is_the_bottleneck_and_a_large_one_is_not() {
    let [small, large] = trials(
        "origin: {latency: 50ms, connections: 2}
keys: {pattern: 'k:$id', count: 100000, zipf: 0, preload: 0%}\nphases: {duration: 1500ms, rate: 200}
mitigations: [none, {name: large, set: {origin.connections: 500}}]",
        &[],
    );
    assert_eq!((filled(&small), filled(&large)), (vec![OriginPool], vec![]));
}

#[test]
fn a_pool_that_is_too_small_for_the_network_is_the_bottleneck() {
    let [trial] = trials(
        "apps: {instances: 2, connections: 1, timeout: 9s}\nkeys: {count: 100}
phases: {duration: 2s, rate: 500}\nfaults: {at: 0, delay: {node: all, by: 10ms}}",
        &[],
    );
    assert_eq!(filled(&trial), [AppPool]);
}

#[test]
fn a_nodes_own_figures_agree_with_what_the_apps_sent() {
    let server = Server::standalone();
    let [trial] = trials(
        "apps: {timeout: 9s, pool_timeout: 9s}
keys: {pattern: 'k:$id', count: 100, size: 10KB}\nphases: {duration: 1s, rate: 500}",
        &["--url", &server.url()],
    );
    let node = &trial.nodes[0];
    let usage = node.usage.unwrap();
    let bytes = usage.bytes_in.unwrap() + usage.bytes_out.unwrap();
    assert_within(bytes, node.bytes..=node.bytes + node.bytes / 5);
    assert!(usage.peak_memory > Some(1_000_000) && usage.cpu_s > Some(0.0), "{usage:?}");
    assert_eq!((usage.evictions, filled(&trial)), (Some(0), vec![]));
}

mod alone {
    use super::*;

    #[test]
    fn a_node_at_its_quota_is_the_bottleneck_and_the_pool_is_not() {
        let [trial] = trials(
            "redis: {limits: {cpu: 1%}}\nkeys: {pattern: k}\nphases: {duration: 2s, rate: 5000}",
            &[],
        );
        assert!(filled(&trial).contains(&Cpu) && !filled(&trial).contains(&AppPool), "{trial:?}");
        let usage = trial.nodes[0].usage.unwrap();
        assert_within(usage.cpu_s.unwrap() / usage.cpu_allowed_s.unwrap(), 0.7..=1.5);
    }
}
