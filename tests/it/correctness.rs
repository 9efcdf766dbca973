//! Is the answer still right? Stale reads, stock and counters.

use hotshard::results::{Stock, Trial, Verdict};

use crate::support::{Server, assert_within, run, start, trials, wait_until};
use crate::traffic::{PATIENT, on};

fn stock(trial: &Trial) -> &Stock {
    trial.stock.as_ref().unwrap()
}

fn oldest_ms(trial: &Trial) -> f64 {
    trial.total.stale_age_ms.max.unwrap_or(0.0)
}

#[test]
fn a_ttl_bounds_the_age_and_invalidation_cuts_it_on_one_server_and_on_a_cluster() {
    for shards in [1, 3] {
        let [ttl, pubsub, tracking] = trials(&format!(
            "{PATIENT}\nredis: {{shards: {shards}}}\nkeys: {{pattern: 'k:$id', count: 20}}\nslo: {{staleness: 1s}}
phases: [{{duration: 3s, rate: 500, hot: {{key: 'k:1', share: 80%, write_every: 800ms}}}}]
mitigations:
  - {{name: ttl, l1_cache: {{ttl: 2500ms}}}}
  - {{name: pubsub, l1_cache: {{ttl: 2500ms, invalidate: pubsub}}}}
  - {{name: tracking, l1_cache: {{ttl: 2500ms, invalidate: tracking}}}}"
        ), &[]);
        // The first write comes 50 ms in, just after most caches have filled.
        assert_within(oldest_ms(&ttl), 1500.0..=2500.0);
        assert_eq!(ttl.verdict, Some(Verdict::Fail));
        for trial in [pubsub, tracking] {
            assert!(trial.total.stale.unwrap() < ttl.total.stale.unwrap() / 10, "{}", trial.name);
            assert!(trial.costs.l1_hits > trial.total.ok / 2);
            assert_within(trial.costs.invalidations, 8 * 3..=8 * 4);
        }
    }
}

#[test]
fn invalidations_cross_the_shaped_link() {
    let [trial] = trials(
        &format!(
            "{PATIENT}\nkeys: {{pattern: k}}\nfaults: [{{at: 0s, delay: {{node: all, by: 200ms}}}}]
phases: [{{duration: 2s, rate: 400, hot: {{key: k, share: 100%, write_every: 2s}}}}]
mitigations: [{{l1_cache: {{ttl: 1m, invalidate: pubsub}}, single_flight: }}]"
        ),
        &[],
    );
    assert_within(oldest_ms(&trial), 120.0..=900.0);
}

#[test]
fn an_l1_cache_is_emptied_when_its_feed_drops() {
    let server = Server::standalone();
    let running = start(
        &format!(
            "{PATIENT}\nkeys: {{pattern: k}}\nphases: [{{duration: 3s, rate: 400}}]
mitigations: [{{l1_cache: {{ttl: 1m, invalidate: pubsub}}, single_flight: }}]"
        ),
        &["--url", &server.url()],
    );
    wait_until(|| server.calls("get") > 8);
    assert_eq!(server.ask::<u32>("CLIENT KILL TYPE pubsub"), 8);
    let [trial] = running.finish().trials();
    assert_within(trial.nodes[0].commands, 16..=24);
}

#[test]
fn in_the_stock_rush_only_the_naive_purchase_oversells_and_a_restart_strands_a_quota() {
    let flags = ["--set", "apps.timeout=20s", "--set", "apps.pool_timeout=20s"];
    let [naive, lua, buckets, quota, restarted] =
        run(include_str!("../../scenarios/stock-rush.yaml"), &flags).trials();
    assert!(stock(&naive).oversold > 0 && naive.verdict == Some(Verdict::Fail));
    for trial in [&lua, &buckets, &quota] {
        let Stock { units, sold, oversold, stranded, lost_writes, .. } = *stock(trial);
        assert_eq!(trial.total.failed, stock(trial).false_sellouts);
        assert_eq!((sold, oversold, stranded, lost_writes), (units, 0, 0, 0), "{}", trial.name);
    }
    assert!(stock(&restarted).stranded > 0 && stock(&restarted).false_sellouts > 0);
    assert!(quota.peak < lua.peak / 2.0 && buckets.peak < lua.peak * 0.85);
}

const SLOW_SALE: &str = "keys: {pattern: k, kind: stock, units: 100000, writes: 100%}\nphases: [{duration: 3s, rate: 300}]\nslo: {success: 1%}";

/// Plays [`SLOW_SALE`], and runs a command on its key once it is under way.
fn sale_with(meddle: &str) -> Trial {
    let server = Server::standalone();
    let running = start(&format!("{PATIENT}\n{SLOW_SALE}"), &["--url", &server.url()]);
    wait_until(|| server.calls("decrby") > 20);
    server.ask::<()>(&meddle.replace("KEY", &server.keys()[0]));
    let [trial] = running.finish().trials();
    trial
}

#[test]
fn the_audit_catches_a_balance_that_was_changed_behind_its_back() {
    let (raised, lowered) = (sale_with("INCRBY KEY 7"), sale_with("DECRBY KEY 5"));
    assert_eq!((stock(&raised).lost_writes, raised.verdict), (7, Some(Verdict::Fail)));
    assert_eq!((stock(&lowered).stranded, stock(&lowered).lost_writes), (5, 0));
}

#[test]
fn the_script_survives_a_flushed_cache_and_sells_nothing_from_a_missing_key() {
    let flushed = sale_with("SCRIPT FLUSH");
    assert_eq!(
        (flushed.total.ok, stock(&flushed).sold),
        (flushed.total.offered, flushed.total.offered)
    );
    let missing = sale_with("DEL KEY");
    assert_eq!(missing.errors["stock key missing"], missing.total.offered - stock(&missing).sold);
    assert_eq!(stock(&missing).lost_writes, stock(&missing).sold);
}

#[test]
fn a_purchase_that_times_out_is_unknown_and_its_unit_is_stranded() {
    let [trial] = trials("apps: {timeout: 300ms, pool_timeout: 20s, connections: 8}\nkeys: {pattern: k, kind: stock, units: 1000, writes: 100%}
phases: [{duration: 3s, rate: 40}]\nfaults: [{at: 1s, delay: {node: all, by: 600ms}, for: 500ms}]", &[]);
    assert!(stock(&trial).unknown > 0 && stock(&trial).unknown == trial.total.timed_out);
    assert_within(stock(&trial).stranded, 1..=stock(&trial).unknown);
    assert_eq!(stock(&trial).doubled_writes, 0);
}

#[test]
fn unpaid_units_go_back_on_sale_and_are_sold_again() {
    let [trial] = trials(&format!(
        "{PATIENT}\nkeys: {{pattern: k, kind: stock, units: 200, writes: 100%, unpaid: {{share: 25%, hold: 200ms}}}}
phases: [{{duration: 3s, rate: 1000}}]"
    ), &[]);
    // A quarter of 200, a quarter of those, and so on.
    assert_within(stock(&trial).returned, 40..=95);
    assert_eq!((stock(&trial).sold + stock(&trial).remaining, stock(&trial).oversold), (200, 0));
}

#[test]
fn buckets_spread_a_counters_writes_and_multiply_its_reads() {
    let server = Server::start(3, 0, &[]);
    let trial = on(&server, &format!(
        "{PATIENT}\nkeys: {{pattern: k, kind: counter, writes: 90%}}\nphases: [{{duration: 1s, rate: 3000}}]
mitigations: [{{buckets: {{count: 6}}}}]"
    ));
    for node in server.lab.addresses() {
        assert_within(server.calls_at(&node, "incr"), 750..=1050);
    }
    assert_eq!(trial.costs.hot_read_commands, 6 * trial.costs.hot_reads);
    assert_eq!(
        (trial.counters.unwrap().stored, trial.total.stale),
        (trial.costs.hot_writes, Some(0))
    );
}

#[test]
fn writes_that_a_failover_loses_are_counted() {
    let [trial] = trials(
        "redis: {shards: 3, replicas: 1}\nkeys: {pattern: k, kind: counter, writes: 100%}
phases: [{duration: 3s, rate: 200}]\nfaults: [{at: 1500ms, kill: hot-primary, for: 100ms}]",
        &[],
    );
    // The primary is back, empty, before its replica can take over.
    let counters = trial.counters.unwrap();
    assert!(
        counters.lost_writes > 0 && counters.lost_writes == counters.acknowledged - counters.stored
    );
}

/// These saturate the CPU, so `make test` runs them one at a time.
mod alone {
    use super::*;

    #[test]
    fn with_no_mitigation_no_read_is_stale_however_many_write_at_once() {
        let [trial] = trials("apps: {instances: 16, pipeline: 8, pool_timeout: 20s, timeout: 20s}
keys:
  - {name: strings, pattern: 's:$id', count: 3, writes: 50%}
  - {name: counters, pattern: 'c:$id', count: 3, writes: 50%, kind: counter}
  - {name: stock, pattern: 'u:$id', count: 3, writes: 50%, kind: stock, units: 2000, unpaid: {share: 30%, hold: 20ms}}
phases: [{duration: 2s, rate: max}]", &["--threads", "4"]);
        assert_eq!((trial.total.stale, trial.total.ok), (Some(0), trial.total.offered));
        let counters = trial.counters.as_ref().unwrap();
        assert!(counters.acknowledged > 100 && counters.stored == counters.acknowledged);
        assert_eq!(
            (stock(&trial).false_sellouts, stock(&trial).stranded, stock(&trial).lost_writes),
            (0, 0, 0)
        );
    }
}
