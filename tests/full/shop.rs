//! `examples/shop`: a real service on redis-py.

use std::fs;

use hotshard::results::{Clause, Resource, Trial, Verdict};

use crate::support::{PYTHON, Ran, assert_within, run};

const SHOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shop/shop.py");
const PRODUCTS: &str =
    "keys: {pattern: 'product:$id', count: 300, zipf: 0, http: '/product/$id', value: '$id'}\n";

fn shop(yaml: &str, before: &str) -> Ran {
    run(yaml, &["--only=shop", &format!("--service=shop={before} '{PYTHON}' '{SHOP}'")])
}

fn assert_all_logged(ran: &Ran, trial: &Trial) {
    let log = fs::read_to_string(ran.out().join("shop.log")).unwrap();
    let offered: u64 = trial.phases.iter().map(|phase| phase.stats.offered).sum();
    assert_eq!(log.matches("GET /product/").count() as u64, offered - trial.total.unsent);
}

#[test]
fn it_fails_without_its_cache_and_holds_with_it() {
    let sale = include_str!("../../examples/shop/sale.yaml");
    let ran = shop(sale, "L1_TTL=0");
    let [before] = ran.trials();
    assert_eq!((before.verdict, before.breaches[0].clause), (Some(Verdict::Fail), Clause::Success));
    assert_eq!(before.bottlenecks(&before.phases[2])[0].kind, Resource::Commands);

    let ran = shop(sale, "L1_TTL=1");
    let [after] = ran.trials();
    assert!(after.total.success() > Some(0.97) && after.phases[2].peak() < 150.0, "{}", ran.stdout);
    assert_within(after.total.stale_age_ms.max.unwrap(), 300.0..=2000.0);
    assert_all_logged(&ran, &after);
}

#[test]
fn a_cluster_client_feels_a_delay_on_one_shard_only() {
    let rest = "redis: {shards: 3}\napps: {instances: 1, http_timeout: 9s}
phases: [{duration: 2s, rate: 100, warmup: true}, {duration: 4s, rate: 100}]
faults: {at: 0, delay: {node: shard-2, by: 150ms}}";
    let [trial] = shop(&format!("{PRODUCTS}{rest}"), "").trials();
    let slow = trial.total.latency_ms.count_above(149.0) as f64;
    assert_within(slow / trial.nodes[1].demand as f64, 0.85..=1.5);
    assert!(slow < 0.6 * trial.total.offered as f64);
}

#[test]
fn a_cluster_client_follows_a_killed_primary_to_its_replica_through_the_relays() {
    let rest =
        "redis: {shards: 3, replicas: 1, limits: {ops: 5000}, config: {cluster-node-timeout: 1500}}
apps: {instances: 1, http_timeout: 5s}
phases: [{duration: 10s, rate: 100}, {duration: 2s, rate: 100}]
faults: {at: 1s, kill: shard-2}";
    let [trial] = shop(&format!("{PRODUCTS}{rest}"), "").trials();
    let replica = trial.nodes.iter().rposition(|node| node.shard == 2).unwrap();
    assert!(trial.phases[0].stats.failed > 0 && trial.phases[1].stats.success() > Some(0.97));
    assert!(trial.phases[1].demand[replica] > 30, "{:?}", trial.phases[1].demand);
}

#[test]
fn under_sentinel_its_writes_resume_and_are_audited() {
    let yaml =
        "redis: {topology: sentinel, limits: {ops: 5000}, config: {down-after-milliseconds: 1500}}
apps: {instances: 1, http_timeout: 5s}
keys: {pattern: 'views:$id', count: 5, kind: counter, writes: 100%, http: {write: '/views/$id'}}
phases: [{duration: 9s, rate: 100}, {duration: 2s, rate: 100}]
faults: [{at: 1s, replication_lag: hot-primary, for: 1100ms}, {at: 2s, kill: hot-primary}]";
    let [trial] = shop(yaml, "").trials();
    assert!(trial.phases[0].stats.failed > 0 && trial.phases[1].stats.success() > Some(0.97));
    let audit = trial.counters.unwrap();
    assert_eq!(audit.acknowledged, trial.total.ok);
    assert_within(audit.stored + audit.lost_writes, audit.acknowledged..=audit.acknowledged + 10);
}

#[test]
fn a_freeze_of_one_second_in_ten_reads_as_a_p99_of_900_ms() {
    let rest = "apps: {instances: 1, http_timeout: 9s}\nphases: {duration: 10s, rate: 200, arrivals: even}";
    let freezer = "(sleep 5; kill -STOP $$; sleep 1; kill -CONT $$) & exec";
    let ran = shop(&format!("{PRODUCTS}{rest}"), freezer);
    let [trial] = ran.trials();
    assert_within(trial.total.latency_ms.p99.unwrap(), 850.0..=1600.0);
    assert_all_logged(&ran, &trial);
}
