//! A goal holds only where the run has shown that it does.

use hotshard::results::Verdict::{Fail, Inconclusive, Pass};
use hotshard::results::{Clause, Trial, Warning};

use crate::support::{Server, assert_within, run, trials};

fn doubts(trial: &Trial) -> Vec<&Warning> {
    assert_eq!(trial.verdict, Some(Inconclusive), "{}: {:?}", trial.name, trial.breaches);
    trial.doubts().collect()
}

fn missed(trial: &Trial) -> Vec<Clause> {
    assert_eq!(trial.verdict, Some(Fail), "{}: {:?}", trial.name, trial.warnings);
    trial.breaches.iter().map(|breach| breach.clause).collect()
}

#[test]
fn a_shard_that_never_returns_fails_the_default_success_and_does_not_recover() {
    let yaml = "redis: {shards: 3}
keys: {pattern: 'k:$id', count: 1000, zipf: 0}
phases: {name: outage, duration: 3s, rate: 1000}
faults: {at: 500ms, kill: shard-2}
slo: {p50: 5s}";
    let ran = run(yaml, &[]);
    let [trial] = ran.trials();
    assert_eq!((missed(&trial), trial.faults[0].recovery_s), (vec![Clause::Success], None));
    let text = ran.text();
    for words in ["does not recover", "misses success in “outage”", "Goal: 99% success"] {
        assert!(text.contains(words), "{words}: {text}");
    }
    assert_eq!(ran.code, Some(1));
}

#[test]
fn a_lucky_last_moment_is_no_recovery() {
    let yaml = "redis: {shards: 6}
keys: {pattern: 'k:$id', count: 1000, zipf: 0}
phases: {duration: 3s, rate: 100}
faults: {at: 500ms, kill: shard-2}
slo: {success: 99.9%}";
    let [trial] = trials(yaml, &["--seed=2"]);
    assert_eq!(trial.faults[0].recovery_s, None);
}

#[test]
fn a_fault_that_breaks_only_the_median_is_not_ridden_out() {
    let yaml = "apps: {connections: 8, pool_timeout: 9s, timeout: 9s}
keys: {pattern: 'k:$id', count: 1000}
phases: {duration: 2s, rate: 200}
faults: {at: 0, delay: {node: all, by: 30ms}}
slo: {p50: 10ms, p99: 5s}";
    let ran = run(yaml, &[]);
    let [trial] = ran.trials();
    assert_eq!((missed(&trial), trial.faults[0].recovery_s), (vec![Clause::P50], None));
    assert!(ran.text().contains("misses p50 (") && !ran.text().contains("rides out"));
}

#[test]
fn a_closed_loop_proves_no_latency_and_its_stall_takes_time_to_recover_from() {
    let yaml = "redis: {limits: {ops: 1000}}
apps: {timeout: 9s, pool_timeout: 9s}
keys: {pattern: 'k:$id', count: 100}
phases: {name: flat-out, duration: 5s, rate: max}
faults: {at: 1s, freeze: hot-primary, for: 2s}
slo: {success: 99.9%, p99: 1s}";
    let [trial] = trials(yaml, &[]);
    assert_eq!(doubts(&trial), [&Warning::ClosedLoop { phase: "flat-out".into() }]);
    assert_within(trial.faults[0].recovery_s.unwrap(), 1.7..=2.9);
}

#[test]
fn a_bound_on_staleness_needs_writes_and_a_ttl_within_it() {
    let yaml = "apps: {timeout: 9s, pool_timeout: 9s}
keys: {pattern: 'k:$id', count: 100}
phases: {duration: 1500ms, rate: 400, hot: {key: 'k:1', share: 90%, write_every: 200ms}}
mitigations:
  - {name: short, l1_cache: {ttl: 100ms}}
  - {name: invalidated, l1_cache: {ttl: 1h, invalidate: tracking}}
  - {name: lucky, l1_cache: {ttl: 1h}}
  - {name: unwritten, edge_cache: {ttl: 100ms}, set: {phases.hot.write_every: null}}
  - {name: one-write, l1_cache: {ttl: 100ms}, set: {phases.hot.write_every: 2s}}
slo: {staleness: 5s}";
    let ran = run(yaml, &[]);
    let [short, invalidated, lucky, unwritten, one_write] = ran.trials();
    assert_eq!((short.verdict, invalidated.verdict), (Some(Pass), Some(Pass)));
    assert_eq!(doubts(&lucky), [&Warning::TtlAboveBound { ttl_ms: 3_600_000.0 }]);
    assert_eq!(doubts(&unwritten), [&Warning::TooFewWrites { writes: 0 }]);
    assert_eq!(doubts(&one_write), [&Warning::TooFewWrites { writes: 1 }]);
    assert!(ran.text().contains("too few writes to test staleness"));
}

#[test]
fn a_cache_that_met_no_write_is_not_called_fresh() {
    let yaml = "keys: {pattern: 'k:$id', count: 100}
phases: {duration: 1s, rate: 200, hot: {key: 'k:1', share: 90%}}
mitigations: {edge_cache: {ttl: 1h}}
slo: {staleness: 1ms}";
    let ran = run(yaml, &[]);
    assert!(ran.code == Some(4) && !ran.text().contains("never stale"), "{}", ran.text());
}

#[test]
fn an_expiry_that_is_put_off_until_after_the_trial_is_not_cured() {
    let yaml = "apps: {timeout: 9s, pool_timeout: 9s}
origin: {latency: 1ms, timeout: 9s}
keys: {name: pages, pattern: 'k:$id', count: 100, ttl: 500ms, expire_together: true}
phases: {duration: 1500ms, rate: 200}
mitigations:
  - {name: within, ttl_jitter: 500ms}
  - {name: beyond, ttl_jitter: 9500ms}
  - {name: longer, set: {keys.ttl: 10s}}
slo: {success: 99.9%}";
    let [within, beyond, longer] = trials(yaml, &[]);
    assert_eq!(within.verdict, Some(Pass));
    let untested = Warning::ExpiryUntested { group: "pages".into(), lifetime_s: 10.0 };
    assert_eq!([doubts(&beyond), doubts(&longer)], [[&untested]; 2]);
}

#[test]
fn reading_keys_that_are_not_there_shows_nothing() {
    let server = Server::standalone();
    (1..=10).for_each(|id| server.ask::<()>(&format!("SET k:{id} value")));
    let yaml = "redis: {read_only: true}
apps: {timeout: 9s, pool_timeout: 9s}
keys: {pattern: 'k:$id', count: 10}
phases: {duration: 500ms, rate: 400}
mitigations:
  - none
  - {name: typo, set: {keys.pattern: 'kk:$id'}}
  - {name: hot-typo, set: {phases.hot: {key: 'k:none', share: 50%}}}
slo: {success: 99.9%}";
    let [none, typo, hot_typo] = trials(yaml, &["--url", &server.url()]);
    assert_eq!(none.verdict, Some(Pass));
    assert_eq!([doubts(&typo), doubts(&hot_typo)], [[&Warning::FoundNothing { share: 0.0 }]; 2]);
}

#[test]
fn a_fault_that_no_request_met_is_not_ridden_out() {
    let yaml = "keys: {count: 100}\nphases: [{duration: 500ms, rate: 100}, {duration: 1s, rate: 0}]
apps: {timeout: 9s}\nfaults: {at: 1s, kill: all}\nslo: {}";
    let ran = run(yaml, &[]);
    let [trial] = ran.trials();
    assert_eq!(doubts(&trial), [&Warning::FaultUntested { label: "kill all".into() }]);
    assert!(!ran.text().contains("rides out"), "{}", ran.text());
}

#[test]
fn a_cache_that_outlasts_the_trial_has_not_met_the_expiry() {
    let [trial] = trials(
        "origin: {latency: 1ms}\napps: {timeout: 9s, pool_timeout: 9s}
keys: {name: pages, count: 100, ttl: 500ms, expire_together: true}\nphases: {duration: 1s, rate: 200}
mitigations: {l1_cache: {ttl: 4s, prewarm: true}}\nslo: {}",
        &[],
    );
    let untested = Warning::ExpiryUntested { group: "pages".into(), lifetime_s: 4.0 };
    assert_eq!(doubts(&trial), [&untested]);
}

#[test]
fn a_long_ttl_does_not_excuse_a_lost_write() {
    let [trial] = trials(
        "keys: {count: 1000, zipf: 0, writes: 100%, preload: 0%, ttl: 1h}
phases: {duration: 2s, rate: 200}\nfaults: {at: 1s, kill: all, for: 100ms}\nslo: {success: 1%}",
        &[],
    );
    assert_eq!(missed(&trial), [Clause::LostWrites]);
}
