//! Faults in a run of the binary. Arrivals are even, so that counts are known beforehand.

use std::ops::Range;
use std::time::UNIX_EPOCH;

use hotshard::results::{Interval, Stats, Trial, Warning};

use crate::support::{Server, assert_within, run, trials};

/// Timeouts that only a fault can reach, and room to clear a backlog at once on a busy machine.
const PATIENT: &str = "apps: {instances: 4, pipeline: 500, pool_timeout: 20s, timeout: 20s}";
const ORIGIN: &str = "origin: {connections: 1000, latency: 1ms, timeout: 20s}";

/// The trials of 1,000 requests a second for `seconds`, nine in ten of them for one key.
fn sale<const N: usize>(seconds: u32, lines: &[&str]) -> [Trial; N] {
    let yaml = format!(
        "keys: {{pattern: 'item:$id', count: 50, zipf: 0, size: 100B}}\n\
         phases: [{{duration: {seconds}s, rate: 1000, arrivals: even, \
                   hot: {{key: 'item:1', share: 90%}}}}]\n{}",
        lines.join("\n")
    );
    let trials = trials(&yaml, &[]);
    for trial in &trials {
        assert_eq!(trial.total.offered, u64::from(seconds) * 1000);
        let failed = |warning: &Warning| matches!(warning, Warning::FaultFailed { .. });
        assert!(!trial.warnings.iter().any(failed), "{:?}", trial.warnings);
    }
    trials
}

/// When the first fault was really in force.
fn span(trial: &Trial) -> Range<f64> {
    trial.faults[0].start_s..trial.faults[0].end_s.unwrap()
}

/// The intervals that lie wholly within `seconds`.
fn intervals(trial: &Trial, seconds: Range<f64>) -> Vec<&Interval> {
    let within = |interval: &&Interval| {
        seconds.start <= interval.start_s + 1e-6 && interval.end_s() <= seconds.end + 1e-6
    };
    let found: Vec<_> = trial.intervals.iter().filter(within).collect();
    assert!(!found.is_empty(), "no interval within {seconds:?}");
    found
}

fn stats(trial: &Trial, seconds: Range<f64>) -> Stats {
    let mut sum = Stats::default();
    intervals(trial, seconds).iter().for_each(|interval| sum.add(&interval.stats));
    sum
}

/// The node with the most demand within `seconds`.
fn busiest(trial: &Trial, seconds: Range<f64>) -> &hotshard::results::NodeStats {
    let intervals = intervals(trial, seconds);
    let demand = |&node: &usize| intervals.iter().map(|it| it.demand[node]).sum::<u64>();
    &trial.nodes[(0..trial.nodes.len()).max_by_key(demand).unwrap()]
}

#[test]
fn a_run_goes_on_through_the_promotion_that_follows_the_hot_primarys_death() {
    let redis = "redis: {shards: 3, replicas: 1, config: {cluster-node-timeout: 1000}}";
    let [trial] = sale(10, &[redis, PATIENT, "faults: [{at: 1s, kill: hot-primary}]"]);
    let (before, after) = (busiest(&trial, 0.0..1.0), busiest(&trial, 9.0..10.0));
    assert!(before.shard == after.shard && before.address != after.address);
    assert!(trial.hot.failed > 500, "{:?}", trial.errors);
    assert!(trial.bystanders.success() > Some(0.6));
    assert_eq!((stats(&trial, 9.0..10.0).ok, trial.total.misses), (1000, 0));
    // Sooner than any timeout, so no request waited for the dead node.
    assert_within(UNIX_EPOCH.elapsed().unwrap().as_secs_f64() - trial.started, 10.0..=20.0);

    let [fault] = &trial.faults[..] else { panic!("{:?}", trial.faults) };
    assert_eq!((fault.label.as_str(), fault.end_s), ("kill hot-primary", None));
    assert_within(fault.recovery_s.unwrap(), 0.5..=8.0);
}

#[test]
fn at_the_default_node_timeout_a_dead_primary_is_not_replaced_within_seconds() {
    let redis = "redis: {shards: 3, replicas: 1}";
    let [trial] = sale(6, &[redis, PATIENT, "faults: [{at: 1s, kill: hot-primary}]"]);
    assert_eq!(busiest(&trial, 0.0..1.0).address, busiest(&trial, 5.0..6.0).address);
    assert!(stats(&trial, 5.0..6.0).failed > 800 && trial.faults[0].recovery_s.is_none());
}

#[test]
fn a_second_failover_of_a_shard_works_at_the_default_node_timeout() {
    let faults = "faults: [{at: 1s, failover: hot-primary}, {at: 4s, failover: hot-primary}]";
    let [trial] = sale(8, &["redis: {shards: 3, replicas: 1}", PATIENT, faults]);
    let [first, second, third] =
        [0.0..1.0, 3.0..4.0, 7.0..8.0].map(|seconds| &busiest(&trial, seconds).address);
    assert!(first != second && first == third, "{first} {second} {third}");
}

#[test]
fn a_trial_that_ends_before_the_promotion_still_finds_the_replicas_data() {
    let yaml = "
redis: {shards: 2, replicas: 1}
keys: {pattern: views, kind: counter, writes: 100%}
phases: [{duration: 3s, rate: 100, arrivals: even}]
faults: [{at: 2s, kill: hot-primary}]
";
    let [trial] = trials(yaml, &[]);
    let counters = trial.counters.unwrap();
    assert!(
        counters.acknowledged > 50 && counters.stored > counters.acknowledged / 2,
        "{counters:?}"
    );
}

#[test]
fn a_killed_server_comes_back_empty_and_the_origin_fills_it_again() {
    let apps = "apps: {on_error: fail, pipeline: 500, pool_timeout: 20s, timeout: 20s}";
    let [trial] = sale(4, &[apps, ORIGIN, "faults: [{at: 1s, kill: all, for: 1s}]"]);
    assert_eq!(stats(&trial, span(&trial).start..1.8).ok, 0);
    assert!(stats(&trial, 1.8..4.0).misses >= 40);
    assert_eq!(stats(&trial, 3.5..4.0).ok, 500);
}

#[test]
fn hot_primary_means_the_node_that_has_the_role_when_the_fault_fires() {
    let faults = "faults: [{at: 1s, failover: hot-primary},
                           {at: 4s, delay: {node: hot-primary, by: 500ms}}]";
    let [trial] = sale(5, &["redis: {shards: 3, replicas: 1}", PATIENT, faults]);
    assert_ne!(busiest(&trial, 0.0..1.0).address, busiest(&trial, 3.0..4.0).address);
    assert_eq!((trial.total.ok, trial.total.misses), (5000, 0));
    assert!(stats(&trial, 4.5..5.0).latency_ms.p50 >= Some(495.0));
}

#[test]
fn no_request_is_lost_while_the_hot_slot_migrates_there_and_back() {
    let faults = "faults: [{at: 1s, migrate_slot: hot, for: 2s}]";
    let [trial] = sale(5, &["redis: {shards: 3}", PATIENT, faults]);
    let [home, away, back] = [0.0..1.0, 2.0..3.0, 4.0..5.0].map(|it| busiest(&trial, it).shard);
    assert_eq!((away, back), (home % 3 + 1, home));
    assert_eq!((trial.total.ok, trial.total.misses), (5000, 0));
    // A redirect is a second command for the same request.
    assert!(trial.nodes.iter().map(|node| node.commands).sum::<u64>() > 5000);
}

#[test]
fn a_server_frozen_for_one_second_in_ten_reads_a_p99_of_about_900_ms() {
    let [trial] = sale(10, &[PATIENT, "faults: [{at: 4s, freeze: all, for: 1s}]"]);
    assert_eq!(trial.total.ok, 10_000);
    // A busy machine can only make the freeze, and the backlog after it, last longer.
    let overrun = (span(&trial).end - span(&trial).start - 1.0) * 1000.0;
    assert_within(trial.total.latency_ms.p99.unwrap() - overrun, 860.0..=1200.0);
    assert_within(trial.total.latency_ms.p95.unwrap() - overrun, 460.0..=850.0);
}

#[test]
fn a_stall_during_warm_up_leaves_no_trace_in_the_totals() {
    let yaml = format!(
        "keys: {{pattern: 'item:$id', count: 50}}\n{PATIENT}\n\
         phases: [{{duration: 4s, rate: 200, arrivals: even, warmup: true}},
                  {{duration: 1s, rate: 200, arrivals: even}}]\n\
         faults: [{{at: 500ms, freeze: all, for: 2s}}]"
    );
    let [trial] = trials(&yaml, &[]);
    assert!(trial.phases[0].stats.latency_ms.max > Some(1900.0));
    assert_eq!((trial.total.offered, trial.total.ok), (200, 200));
    assert!(trial.total.latency_ms.max < Some(1000.0));
}

#[test]
fn replication_lag_shows_as_stale_reads_as_old_as_the_lag() {
    let yaml = format!(
        "keys: {{pattern: 'item:$id', count: 50}}\n{PATIENT}\n\
         phases: [{{duration: 5s, rate: 1000, arrivals: even,
                   hot: {{key: 'item:1', share: 100%, write_every: 50ms}}}}]\n\
         mitigations: [replicas: {{per_shard: 1, read_from: replicas}}]\n\
         faults: [{{at: 1s, replication_lag: hot-primary, for: 2s}}]"
    );
    let [trial] = trials(&yaml, &[]);
    let lag = (span(&trial).end - span(&trial).start) * 1000.0;
    assert_within(trial.total.stale_age_ms.max.unwrap(), lag - 500.0..=lag + 500.0);
    assert_within(stats(&trial, 2.0..2.5).stale.unwrap(), 490..=500);
    assert!(stats(&trial, 4.0..5.0).stale_age_ms.max < Some(500.0));
}

#[test]
fn a_flush_or_an_expiry_sends_exactly_the_lost_keys_to_the_origin() {
    for (fault, keys) in [("flush: all", 50), ("expire: all", 50), ("expire: hot", 1)] {
        let yaml = format!(
            "keys: {{pattern: 'item:$id', count: 50, zipf: 0}}\n{PATIENT}\n{ORIGIN}\n\
             phases: [{{duration: 2s, rate: 1000}}]\n\
             mitigations: [rebuild: mutex]\n\
             faults: [{{at: 500ms, {fault}}}]"
        );
        let [trial] = trials(&yaml, &[]);
        assert_eq!(trial.origin.unwrap().queries, keys, "{fault}");
        assert_eq!(trial.total.ok, trial.total.offered, "{fault}");
    }
}

#[test]
fn an_expiry_reaches_scattered_copies_and_leaves_a_logically_expired_value_in_place() {
    let yaml = format!(
        "keys: {{pattern: 'item:$id', count: 50, ttl: 1h, expire_together: true}}\n\
         {PATIENT}\n{ORIGIN}\nphases: [{{duration: 2s, rate: 1000}}]\n\
         mitigations: [{{scattering: {{copies: 4}}, rebuild: mutex}}, rebuild: logical_expiry]\n\
         faults: [{{at: 500ms, expire: hot}}]"
    );
    let [scattered, logical] = trials(&yaml, &[]);
    assert!(scattered.hot.misses > 0 && scattered.bystanders.misses == 0);
    assert_eq!((logical.total.misses, logical.origin.unwrap().queries), (0, 1));
}

#[test]
fn a_server_short_of_memory_refuses_writes_until_the_limit_is_lifted() {
    let yaml = format!(
        "keys: {{pattern: 'item:$id', count: 50, writes: 100%}}\n{PATIENT}\n\
         phases: [{{duration: 3s, rate: 1000, arrivals: even}}]\n\
         faults: [{{at: 500ms, max_memory: {{node: all, size: 1kB}}, for: 1500ms}}]"
    );
    let [trial] = trials(&yaml, &[]);
    assert_eq!(stats(&trial, 1.2..1.5).failed, 300);
    assert_eq!(trial.errors["OOM"], trial.total.failed);
    assert_eq!(stats(&trial, 2.7..3.0).ok, 300);
}

#[test]
fn deleting_a_big_key_holds_up_reads_for_as_long_as_it_takes() {
    let redis = "redis: {limits: {cpu: 10%}}";
    let faults = "faults: [{at: 1s, delete_big_key: {node: all, elements: 500000}}]";
    let [trial] = sale(3, &[redis, PATIENT, faults]);
    let took = (span(&trial).end - span(&trial).start) * 1000.0;
    assert!(took > 50.0 && trial.total.latency_ms.max > Some(took / 2.0), "{took}");
    assert_eq!(trial.total.ok, 3000);
}

#[test]
fn a_delay_adds_to_every_round_trip_until_it_is_lifted() {
    let faults = "faults: [{at: 500ms, delay: {node: all, by: 300ms, jitter: 20ms}, for: 1500ms}]";
    let [trial] = sale(4, &[PATIENT, faults]);
    assert!(stats(&trial, 1.0..1.5).latency_ms.histogram().min() >= 278_000);
    assert!(stats(&trial, 3.0..4.0).latency_ms.p50 < Some(200.0));
}

#[test]
fn a_partition_from_the_users_own_server_lets_nothing_through_until_it_heals() {
    let server = Server::standalone();
    let redis = format!("redis: {{url: '{}'}}", server.url());
    let [trial] = sale(5, &[&redis, "faults: [{at: 1s, partition: all, for: 2s}]"]);
    assert_eq!(stats(&trial, 1.5..2.2).ok, 0);
    assert!(stats(&trial, 4.0..5.0).success() > Some(0.5));
    assert_within(server.calls("get"), trial.total.ok..=3600);
}

#[test]
fn a_slow_origin_is_slow_only_for_a_while() {
    let yaml = format!(
        "keys: {{pattern: 'item:$id', count: 50, absent: 100%}}\n{PATIENT}\n\
         origin: {{connections: 1000, latency: 10ms, timeout: 20s}}\n\
         phases: [{{duration: 3s, rate: 200}}]\n\
         faults: [{{at: 0s, slow_origin: 50, for: 1500ms}}]"
    );
    let [trial] = trials(&yaml, &[]);
    assert!(stats(&trial, 0.5..1.0).latency_ms.histogram().min() >= 495_000);
    assert_within(stats(&trial, 2.5..3.0).latency_ms.p50.unwrap(), 9.9..=400.0);
}

#[test]
fn the_cache_stays_cold_while_its_fills_are_dropped() {
    let faults = "faults: [{at: 0s, drop_fills: 100%, for: 2s}, {at: 300ms, flush: all}]";
    let [trial] = sale(4, &[PATIENT, ORIGIN, faults]);
    assert_eq!(stats(&trial, 1.0..1.5).misses, 500);
    assert!(stats(&trial, 3.5..4.0).misses < 50);
}

#[test]
fn restarted_apps_have_to_fill_their_l1_caches_again() {
    let yaml = format!(
        "keys: {{pattern: item}}\n{PATIENT}\n\
         phases: [{{duration: 2s, rate: 400, arrivals: even}}]\n\
         mitigations: [{{l1_cache: {{ttl: 1m}}, single_flight: true}}]\n\
         faults: [{{at: 1s, restart_apps: 50%}}]"
    );
    let [trial] = trials(&yaml, &[]);
    // Each of the two that restart also logs in on its two connections.
    assert_eq!((trial.nodes[0].commands, trial.connections_opened()), (4 + 2 + 4, 4));
}

#[test]
fn a_fault_that_cannot_apply_to_the_users_own_server_is_refused_before_the_load() {
    let server = Server::standalone();
    for (fault, reason) in [("kill: all", "never does that"), ("partition: shard-2", "shard")] {
        let yaml = format!(
            "keys: {{pattern: item}}\nphases: [{{duration: 1s, rate: 10}}]\n\
             faults: [{{at: 0s, {fault}}}]"
        );
        run(&yaml, &["--url", &server.url()]).assert_stopped(2, reason);
    }
    assert_eq!(server.calls("set") + server.calls("get"), 0);
}
