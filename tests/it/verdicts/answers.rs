//! Only a right answer is a success, and every acknowledged write is accounted for.

use hotshard::results::{Clause, Trial, Unauditable, Verdict, Warning};

use crate::support::{Server, assert_within, start, trials, wait_until};
use crate::traffic::{PATIENT, on};

/// So loose that only the audit can fail a trial.
const ANY_SUCCESS: &str = "slo: {success: 1%}";
/// Commands time out during [`SLOW_LINK`], after they have run.
const HASTY: &str = "apps: {timeout: 300ms, pool_timeout: 20s, connections: 8, \
                     retry: {attempts: 10, backoff: 20ms}}";
const SLOW_LINK: &str = "faults: [{at: 300ms, delay: {node: all, by: 600ms}, for: 900ms}]";
const HASH: &str = "kind: custom, setup: [[HSET, $key, likes, 0]], read: [HGETALL, $key], \
                    write: [HINCRBY, $key, likes, 1]";

fn play<const N: usize>(lines: &[&str]) -> [Trial; N] {
    trials(&lines.join("\n"), &[])
}

fn breaches(trial: &Trial) -> Vec<Clause> {
    trial.breaches.iter().map(|breach| breach.clause).collect()
}

fn unaudited(trial: &Trial) -> Vec<(u64, Unauditable)> {
    let found = |warning: &Warning| match *warning {
        Warning::Unaudited { writes, why } => Some((writes, why)),
        _ => None,
    };
    trial.warnings.iter().filter_map(found).collect()
}

#[test]
fn a_false_sell_out_is_a_failure_and_a_true_one_is_not() {
    let [hoarded, lua, buckets] = play(&[
        PATIENT,
        "keys: {pattern: seats, kind: stock, units: 300, writes: 100%}
phases: [{duration: 1s, rate: 600, arrivals: even}]
slo: {success: 99.9%}
mitigations: [purchase: {local_quota: {batch: 300}}, {name: lua, purchase: lua}, buckets: {count: 7}]",
    ]);
    let false_sellouts = hoarded.stock.as_ref().unwrap().false_sellouts;
    assert!(false_sellouts > 400 && hoarded.verdict == Some(Verdict::Fail));
    assert_eq!([hoarded.total.failed, hoarded.errors["false sell-out"]], [false_sellouts; 2]);
    assert!(hoarded.slowest.iter().any(|request| request.outcome == "failed"));
    for trial in [lua, buckets] {
        assert_eq!((trial.stock.unwrap().sold, trial.total.ok), (300, 600), "{}", trial.name);
        assert_eq!(trial.verdict, Some(Verdict::Pass));
    }
}

#[test]
fn purchases_that_time_out_do_not_make_the_sell_out_false() {
    let [trial] = play(&[
        "apps: {timeout: 300ms, pool_timeout: 20s, connections: 8}",
        SLOW_LINK,
        "keys: {pattern: seats, kind: stock, units: 150, writes: 100%}
phases: [{duration: 3s, rate: 100, arrivals: even}]",
    ]);
    let stock = trial.stock.unwrap();
    assert!(stock.stranded > 0 && trial.total.ok > stock.sold, "{stock:?}");
    assert_eq!((stock.false_sellouts, stock.doubled_writes), (0, 0));
}

#[test]
fn a_cache_that_has_emptied_fails_unless_an_origin_refills_it() {
    let server = Server::standalone();
    let yaml = format!(
        "{PATIENT}\nkeys: {{pattern: 'k:$id', count: 20, ttl: 1ms, absent: 20%}}
phases: [{{duration: 1s, rate: 500, arrivals: even}}]\nslo: {{success: 99.9%}}"
    );
    let empty = on(&server, &yaml);
    let total = &empty.total;
    assert_eq!(total.misses, server.stat("keyspace_misses"));
    assert_eq!([total.failed, empty.errors["key lost"]], [total.lost; 2]);
    // The ids that exist nowhere are rightly missed.
    assert_within(total.misses - total.lost, 50..=150);
    assert_eq!(breaches(&empty), [Clause::Success]);

    let [refilled] = play(&[&yaml, "origin: {connections: 500, latency: 1ms, timeout: 20s}"]);
    assert!(refilled.total.misses > 250);
    assert_eq!((refilled.total.lost, refilled.verdict), (0, Some(Verdict::Pass)));
}

#[test]
fn a_key_that_was_not_loaded_is_lost_only_once_it_has_been_written() {
    let [trial] = play(&[
        PATIENT,
        "keys:
  - {name: kept, pattern: 'a:$id', count: 200, zipf: 0, preload: 0%, writes: 20%}
  - {name: counted, pattern: 'b:$id', count: 200, zipf: 0, preload: 0%, writes: 20%, kind: counter}
  - {name: expiring, pattern: 'c:$id', count: 200, zipf: 0, preload: 0%, writes: 20%, ttl: 1ms}
phases: [{duration: 1s, rate: 2000}]",
    ]);
    let [kept, counted, expiring] = [0, 1, 2].map(|group| &trial.groups[group].stats);
    assert!(kept.misses > 100 && counted.misses > 100);
    assert_eq!((kept.failed, counted.failed), (0, 0));
    assert_within(expiring.lost, 1..=expiring.misses - 100);
}

#[test]
fn an_empty_reply_to_a_custom_read_is_wrong_only_where_there_should_be_a_value() {
    let server = Server::standalone();
    let yaml = format!(
        "{PATIENT}\nkeys:
  - {{name: unset, pattern: a, kind: custom, setup: [[HSET, $key, x, 1]], read: [HGET, $key, y]}}
  - {{name: popped, pattern: b, kind: custom, setup: [[RPUSH, $key, x, y]], read: [LINDEX, $key, 0], write: [LPOP, $key], writes: 10%}}
  - {{name: fixed, pattern: c, kind: custom, setup: [[SADD, $key, x]], read: [SMEMBERS, $key]}}
  - {{name: growing, pattern: d, kind: custom, read: [HGETALL, $key], write: [HSETNX, $key, x, 1]}}
phases: [{{duration: 3s, rate: 400, hot: {{key: d, share: 10%, write_every: 1h}}}}]"
    );
    let running = start(&yaml, &["--url", &server.url()]);
    wait_until(|| server.calls("smembers") > 30 && server.calls("hgetall") > 60);
    for key in server.keys().iter().filter(|key| key.ends_with(":c") || key.ends_with(":d")) {
        server.ask::<()>(&format!("DEL {key}"));
    }
    let [trial] = running.finish().trials();
    let [unset, popped, fixed, growing] = [0, 1, 2, 3].map(|group| &trial.groups[group].stats);
    assert!(unset.misses > 0 && popped.misses > 0 && fixed.misses > 0 && growing.lost > 0);
    assert_eq!([unset.failed, popped.failed, fixed.lost], [0, 0, fixed.misses]);
}

#[test]
fn a_bound_on_staleness_passes_once_reads_have_followed_enough_writes() {
    let [often, once, never] = play(&[
        PATIENT,
        "keys: {pattern: price}\nslo: {staleness: 1m}
phases: [{duration: 2s, rate: 300, hot: {key: price, share: 100%, write_every: 200ms}}]
mitigations:
  - {name: often, edge_cache: {ttl: 1s}}
  - {name: once, l1_cache: {ttl: 1s}, set: {phases.0.hot.write_every: 2s}}
  - {name: never, l1_cache: {ttl: 1s}, set: {phases.0.hot.write_every: null}}",
    ]);
    assert_within(often.total.reads_after_write, 3..=10);
    assert_eq!(often.verdict, Some(Verdict::Pass));
    for (trial, writes) in [(once, 1), (never, 0)] {
        assert!(trial.warnings.contains(&Warning::TooFewWrites { writes }), "{:?}", trial.warnings);
        assert_eq!(trial.verdict, Some(Verdict::Inconclusive));
    }
}

#[test]
fn writes_that_a_restart_loses_fail_the_trial_unless_the_goal_allows_them() {
    let [strict, lenient] = play(&[
        ANY_SUCCESS,
        "apps: {pool_timeout: 20s, timeout: 20s, retry: {attempts: 8, backoff: 30ms}}
keys:
  - {name: likes, pattern: likes, kind: counter, writes: 100%}
  - {name: seats, pattern: seats, kind: stock, units: 1000, writes: 100%, weight: 0.5}
  - {name: carts, pattern: 'cart:$id', count: 100000, zipf: 0, size: 10B, preload: 0%, writes: 100%}
phases: [{duration: 2s, rate: 250}]
faults: [{at: 1s, kill: all, for: 100ms}]
mitigations: [none, {name: lenient, set: {slo.lost_writes: 1000}}]",
    ]);
    let (counters, stock) = (strict.counters.as_ref().unwrap(), strict.stock.as_ref().unwrap());
    assert!(counters.lost_writes > 0 && stock.lost_writes > 0 && strict.lost_values > 0);
    assert_eq!((breaches(&strict), unaudited(&strict)), (vec![Clause::LostWrites], vec![]));
    assert!(lenient.lost_writes() > 0 && lenient.verdict == Some(Verdict::Pass));
}

#[test]
fn writes_that_are_evicted_fail_the_trial_with_or_without_a_fault() {
    let played: [Trial; 2] = play(&[
        PATIENT,
        ANY_SUCCESS,
        "redis: {config: {maxmemory: 5mb, maxmemory-policy: allkeys-random}}
keys:
  - {name: likes, pattern: 'likes:$id', kind: counter, count: 100000, zipf: 0, preload: 0%, writes: 100%}
  - {name: carts, pattern: 'cart:$id', size: 20kB, count: 100000, zipf: 0, preload: 0%, writes: 100%}
phases: [{duration: 1s, rate: 1000}]
mitigations: [none, {name: faulted, set: {faults: [{at: 0s, partition: all, for: 1ms}]}}]",
    ]);
    for trial in played {
        assert!(trial.counters.as_ref().unwrap().lost_writes > 0 && trial.lost_values > 0);
        assert_eq!(breaches(&trial), [Clause::LostWrites]);
    }
}

#[test]
fn writes_that_retries_apply_twice_fail_the_trial() {
    let [retried, patient] = play(&[
        HASTY,
        SLOW_LINK,
        ANY_SUCCESS,
        "keys:
  - {name: likes, pattern: likes, kind: counter, writes: 100%}
  - {name: seats, pattern: seats, kind: stock, units: 10000, writes: 100%}
phases: [{duration: 2s, rate: 60}]
mitigations: [none, {name: no-retry, set: {apps.retry.attempts: 1}}]",
    ]);
    let (counters, stock) = (retried.counters.as_ref().unwrap(), retried.stock.as_ref().unwrap());
    assert_eq!(retried.total.ok, retried.total.offered);
    assert!(counters.doubled_writes > 0 && stock.doubled_writes > 0);
    assert_eq!(counters.doubled_writes, counters.stored - counters.acknowledged);
    assert_eq!(stock.doubled_writes, stock.stranded);
    assert_eq!(breaches(&retried), [Clause::LostWrites]);

    let counters = patient.counters.as_ref().unwrap();
    assert!(counters.stored > counters.acknowledged);
    assert_eq!((patient.doubled_writes(), patient.verdict), (0, Some(Verdict::Pass)));
}

const SHOP: &str = "keys:
  - {name: seats, pattern: 'seats:$id', count: 12, zipf: 0, kind: stock, units: 1000, writes: 100%}
  - {name: likes, pattern: 'likes:$id', count: 12, zipf: 0, kind: counter, writes: 100%}
  - {name: carts, pattern: 'cart:$id', count: 12, zipf: 0, writes: 100%}";
/// The writes are over well before the faults at 2 s, so replicas have them all.
const THEN_QUIET: &str = "phases: [{duration: 500ms, rate: 800}, {duration: 2s, rate: 0}]";

#[test]
fn the_audit_reads_a_replica_when_the_primary_is_dead() {
    for (redis, faults) in [
        ("{replicas: 2}", "{at: 2s, kill: hot-primary}"),
        // Only the second replica has the writes.
        ("{replicas: 2}", "{at: 0s, replication_lag: hot-replica}, {at: 2s, kill: hot-primary}"),
        ("{replicas: 1}", "{at: 2s, freeze: hot-replica}, {at: 2s, kill: hot-primary, for: 1m}"),
        (
            "{shards: 3, replicas: 1, config: {cluster-node-timeout: 15000}}",
            "{at: 2s, kill: shard-2}",
        ),
        ("{replicas: 1}", "{at: 0s, replication_lag: all}, {at: 2s, freeze: hot-primary}"),
    ] {
        let setting = format!("redis: {redis}\nfaults: [{faults}]");
        let [trial] = play(&[PATIENT, ANY_SUCCESS, SHOP, THEN_QUIET, &setting]);
        let (counters, stock) = (trial.counters.as_ref().unwrap(), trial.stock.as_ref().unwrap());
        assert!(counters.stored > 0 && stock.sold > 0, "{setting}");
        let found = (stock.units, stock.stranded, trial.lost_writes(), unaudited(&trial));
        assert_eq!(found, (12_000, 0, 0, vec![]), "{setting}");
        assert!(trial.breaches.is_empty(), "{setting}");
    }
}

#[test]
fn the_audit_reads_a_cluster_that_has_lost_its_majority() {
    let [trial] = play(&[
        PATIENT,
        SHOP,
        "redis: {shards: 2, replicas: 1, config: {cluster-node-timeout: 1000}}
phases: [{duration: 500ms, rate: 800}, {duration: 4s, rate: 0}, {duration: 200ms, rate: 200}]
faults: [{at: 2s, kill: shard-2}]",
    ]);
    assert!(trial.errors.contains_key("CLUSTERDOWN"), "{:?}", trial.errors);
    assert_eq!((trial.lost_writes(), unaudited(&trial)), (0, vec![]));
    assert_eq!(trial.stock.map(|stock| (stock.units, stock.stranded)), Some((12_000, 0)));
}

#[test]
fn writes_that_never_reached_the_replica_are_lost_with_the_primary() {
    let faults = "faults: [{at: 0s, replication_lag: all}, {at: 2s, kill: hot-primary}]";
    let [trial] = play(&[PATIENT, ANY_SUCCESS, SHOP, THEN_QUIET, "redis: {replicas: 1}", faults]);
    let (counters, stock) = (trial.counters.as_ref().unwrap(), trial.stock.as_ref().unwrap());
    assert!(counters.lost_writes > 0 && stock.lost_writes > 0 && trial.lost_values > 0);
    assert_eq!(breaches(&trial), [Clause::LostWrites]);
}

#[test]
fn keys_with_no_live_copy_are_left_out_of_the_audit_and_it_says_so() {
    let [all, some] = play(&[
        PATIENT,
        ANY_SUCCESS,
        SHOP,
        THEN_QUIET,
        "faults: [{at: 2s, kill: shard-1}]\nmitigations: [none, {name: some, set: {redis.shards: 3}}]",
    ]);
    let [seats, likes] = [0, 1].map(|group| all.groups[group].stats.ok);
    assert_eq!(unaudited(&all), [(seats + likes + 12, Unauditable::NoLiveCopy)]);
    assert_eq!((&all.stock, &all.counters), (&None, &None));

    let stock = some.stock.as_ref().unwrap();
    assert_within(stock.units, 1000..=11_000);
    assert_eq!(stock.sold + stock.remaining, stock.units);
    assert_within(unaudited(&some)[0].0, 1..=seats + likes);
    for trial in [all, some] {
        assert_eq!((trial.lost_writes(), trial.verdict), (0, Some(Verdict::Inconclusive)));
    }
}

#[test]
fn custom_writes_are_in_doubt_only_where_they_may_have_been_lost_or_repeated() {
    let keys = format!("keys: {{pattern: post, writes: 100%, {HASH}}}");
    let [slowed, calm, refused, restarted] = play(&[
        HASTY,
        SLOW_LINK,
        ANY_SUCCESS,
        &keys,
        "phases: [{duration: 2s, rate: 50}]
mitigations:
  - none
  - {name: calm, set: {apps.timeout: 20s}}
  - {name: refused, set: {apps.timeout: 20s, faults: [{at: 300ms, max_memory: {node: all, size: 1kB}, for: 600ms}]}}
  - {name: restarted, set: {faults: [{at: 1s, kill: all, for: 100ms}]}}",
    ]);
    let [(writes, Unauditable::Custom)] = unaudited(&slowed)[..] else { panic!("{slowed:?}") };
    assert_within(writes, 1..=slowed.costs.retries);
    assert_eq!(unaudited(&restarted), [(restarted.total.ok, Unauditable::Custom)]);
    assert!(refused.costs.retries > 0);
    let (doubted, passed) = (Some(Verdict::Inconclusive), Some(Verdict::Pass));
    let verdicts = [slowed, calm, refused, restarted].map(|trial| trial.verdict);
    assert_eq!(verdicts, [doubted, passed, passed, doubted]);
}

#[test]
fn strings_are_not_read_back_when_nothing_can_have_lost_them() {
    let server = Server::standalone();
    let yaml =
        "keys: {pattern: 'k:$id', count: 50, writes: 100%}\nphases: [{duration: 500ms, rate: 400}]";
    let trial = on(&server, &format!("{PATIENT}\n{yaml}"));
    // One GET tried the user's permissions.
    assert_eq!((trial.total.ok > 0, server.calls("get")), (true, 1));
}

#[test]
fn a_value_that_goes_missing_from_a_users_own_server_is_a_lost_write() {
    let server = Server::standalone();
    let yaml = "keys: {pattern: k, size: 2MB, preload: 0%}
phases: [{duration: 3s, rate: 20, hot: {key: k, share: 100%, write_every: 1h}}]";
    let running = start(&format!("{PATIENT}\n{yaml}"), &["--url", &server.url()]);
    wait_until(|| server.stat("keyspace_hits") > 3);
    server.ask::<()>("FLUSHALL");
    let [trial] = running.finish().trials();
    assert!(trial.total.lost > 0 && trial.lost_values == 1);
}

#[test]
fn reads_from_memory_count_among_the_hot_reads_and_those_at_the_edge_reach_no_app() {
    let [l1, edge] = play(&[
        PATIENT,
        "keys: {pattern: k}\nphases: [{duration: 1s, rate: 1000, arrivals: even}]
mitigations: [{l1_cache: {ttl: 1m}, single_flight: true}, edge_cache: {ttl: 1m}]",
    ]);
    assert_eq!((l1.costs.reads, l1.costs.hot_reads, l1.costs.hot_read_commands), (1000, 1000, 8));
    assert_eq!((edge.costs.reads + edge.costs.edge_hits, edge.costs.hot_reads), (1000, 1000));
}

#[test]
fn the_commands_for_a_spread_key_are_not_diluted_by_other_hot_keys_or_by_shed_requests() {
    let [trial] = play(&[
        PATIENT,
        "keys:
  - {name: page, pattern: page, writes: 5%}
  - {name: seats, pattern: seats, kind: stock, units: 50, writes: 50%}
phases: [{duration: 1s, rate: 1000, hot: [{key: page, share: 50%}, {key: seats, share: 50%}]}]
mitigations: [{scattering: {copies: 12}, buckets: {count: 3}, rate_limit: {per_key: 300}}]",
    ]);
    let costs = &trial.costs;
    assert!(costs.hot_writes > 0 && costs.hot_reads > 0 && trial.total.shed > 0);
    assert_eq!(costs.hot_write_commands, 12 * costs.hot_writes);
    assert_eq!(costs.hot_read_commands, 3 * costs.hot_reads);
}
