//! The modelled origin, cache-aside, and what protects the database.

use hotshard::results::Trial;

use crate::support::{Server, assert_within, run, start, trials, wait_until};
use crate::traffic::{PATIENT, on};

fn queries(trial: &Trial) -> u64 {
    trial.origin.as_ref().unwrap().queries
}

#[test]
fn an_expiring_hot_key_costs_the_queries_of_the_theory() {
    let [none, flights, mutex, logical] = trials("apps: {instances: 4, connections: 8, pool_timeout: 20s, timeout: 20s}
origin: {connections: 5000, latency: 500ms, timeout: 20s}\nkeys: {pattern: k, ttl: 1m}\nphases: [{duration: 2s, rate: 400}]
faults: [{at: 300ms, expire: hot}]
mitigations: [none, single_flight, {name: mutex, rebuild: mutex}, {name: logical, rebuild: logical_expiry}]", &[]);
    // 1 + rd is 201.
    assert_within(queries(&none), 160..=320);
    assert_within(queries(&flights), 1..=4);
    assert_eq!((queries(&mutex), queries(&logical)), (1, 1));
    assert!(mutex.costs.waits > 100 && logical.costs.waits == 0 && logical.total.misses == 0);
    assert_eq!((none.total.misses, mutex.total.ok), (queries(&none), mutex.total.offered));
}

#[test]
fn early_refresh_renews_a_key_before_anyone_misses_it() {
    let [none, early] = trials(&format!(
        "{PATIENT}\norigin: {{latency: 200ms, timeout: 20s}}\nkeys: {{pattern: k, ttl: 2s, expire_together: true}}
phases: [{{duration: 3s, rate: 1000}}]\nmitigations: [none, {{rebuild: early_refresh}}]"
    ), &[]);
    assert!(none.total.misses > 100 && early.total.misses == 0);
    assert_within(queries(&early), 1..=60);
}

#[test]
fn a_lock_whose_holder_died_lapses() {
    let [trial] = trials("apps: {timeout: 500ms}\norigin: {latency: 1s, timeout: 1500ms}\nkeys: {pattern: k, preload: 0%}
phases: [{duration: 4500ms, rate: 50, warmup: true}, {duration: 500ms, rate: 50}]
faults: [{at: 500ms, restart_apps: 100%}]\nmitigations: [{rebuild: mutex}]", &[]);
    assert_eq!(trial.intervals.iter().map(|interval| interval.origin_queries).sum::<u64>(), 2);
    assert!(trial.phases[0].stats.failed > 0 && trial.total.ok > 0 && trial.total.misses == 0);
}

#[test]
fn the_pool_bounds_the_queries_and_the_rest_time_out() {
    let [trial] = trials(
        &format!(
        "{PATIENT}\norigin: {{connections: 50, latency: {{min: 80ms, max: 120ms}}, timeout: 200ms}}
keys: {{pattern: 'k:$id', count: 1, absent: 100%}}\nphases: [{{duration: 2s, rate: 1500}}]"
    ),
        &[],
    );
    let last = trial.intervals.last().unwrap();
    assert!(last.origin_queries < 130, "the backlog that drains afterwards is in no interval");
    let origin = trial.origin.unwrap();
    // 500 a second, for the phase and for the timeout of its last request.
    assert_within(origin.queries, 700..=1250);
    assert!(origin.peak_in_use == 50 && origin.peak_waiting > 100 && trial.total.timed_out > 1500);
}

#[test]
fn preloaded_ttls_are_staggered_unless_they_expire_together_and_jitter_spreads_those() {
    let [staggered, together, jittered] = trials(&format!(
        "{PATIENT}\norigin: {{latency: 1ms, timeout: 20s}}\nkeys: {{pattern: 'k:$id', count: 200, zipf: 0, ttl: 2s}}
phases: [{{duration: 1500ms, rate: 3000}}, {{duration: 1500ms, rate: 3000}}]
mitigations:
  - none
  - {{name: together, set: {{keys.expire_together: true}}}}
  - {{name: jittered, ttl_jitter: 10s, set: {{keys.expire_together: true}}}}"
    ), &[]);
    let misses = |trial: &Trial| [0, 1].map(|phase| trial.phases[phase].stats.misses);
    assert_within(misses(&staggered)[0], 110..=250);
    assert!(misses(&together)[0] == 0 && misses(&together)[1] >= 195);
    assert_within(jittered.total.misses, 5..=60);
}

#[test]
fn a_bloom_filter_keeps_absent_keys_from_redis_and_the_origin() {
    let [none, filtered] = trials(&format!(
        "{PATIENT}\norigin: {{latency: 1ms, timeout: 20s}}\nkeys: {{pattern: 'k:$id', count: 5000, absent: 50%}}
phases: [{{duration: 1s, rate: 3000}}]\nmitigations: [none, {{bloom_filter: {{false_positives: 5%}}}}]"
    ), &[]);
    assert_within(queries(&none), 1350..=1650);
    assert_within(queries(&filtered), 40..=120);
    assert_eq!(filtered.costs.filtered + queries(&filtered), queries(&none));
    assert_eq!(filtered.nodes[0].commands, filtered.total.offered - filtered.costs.filtered);
}

#[test]
fn a_write_updates_the_origin_then_deletes_or_sets_the_cache() {
    for (on_write, command, others) in [("delete", "unlink", 2), ("set", "set", 2)] {
        let server = Server::standalone();
        let trial = on(&server, &format!(
            "apps: {{on_write: {on_write}, pool_timeout: 20s, timeout: 20s}}\norigin: {{latency: 1ms, timeout: 20s}}
keys: {{pattern: k, writes: 100%}}\nphases: [{{duration: 500ms, rate: 200, arrivals: even}}]"
        ));
        assert_eq!((queries(&trial), server.calls(command) - others), (100, 100));
    }
}

#[test]
fn when_redis_fails_reads_go_to_the_origin_or_fail() {
    let [origin, fail] = trials("apps: {pool_timeout: 100ms, timeout: 100ms}\norigin: {latency: 1ms, timeout: 20s}\nkeys: {pattern: k}
phases: [{duration: 300ms, rate: 100, warmup: true}, {duration: 1s, rate: 100}]\nfaults: [{at: 0s, partition: all}]
mitigations: [none, {name: fail, set: {apps.on_error: fail}}]", &[]);
    assert_eq!(
        (origin.total.misses, fail.total.ok, queries(&fail)),
        (origin.total.offered - origin.total.unsent, 0, 0)
    );
}

#[test]
fn a_cold_cache_stays_down_after_its_trigger_unless_late_answers_fill_it() {
    let ran =
        run(include_str!("../../scenarios/cold-cache.yaml"), &["--only", "none,late-fill,control"]);
    let [none, late_fill, control] =
        ran.trials().map(|trial| (trial.phases[2].stats.success().unwrap(), trial));
    assert!(
        none.0 < 0.6 && late_fill.0 > 0.9 && control.0 > 0.9,
        "{} {} {}",
        none.0,
        late_fill.0,
        control.0
    );
    assert_eq!((none.1.faults[0].recovery_s, control.1.total.misses > 2000), (None, false));
}

#[test]
fn values_filled_on_a_users_server_get_the_groups_ttl() {
    let server = Server::standalone();
    let yaml = format!(
        "{PATIENT}\norigin: {{latency: 1ms}}\nkeys: {{pattern: k, ttl: 30s, preload: 0%}}\nphases: [{{duration: 3s, rate: 100}}]"
    );
    let running = start(&yaml, &["--url", &server.url()]);
    wait_until(|| server.keys().iter().any(|key| key.ends_with(":k")));
    assert_within(server.ask::<i64>(&format!("TTL {}", server.keys()[0])), 20..=30);
    running.finish().trials::<1>();
    assert!(server.keys().is_empty());
}
