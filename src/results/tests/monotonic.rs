//! Doing worse, or meeting a fault, never improves a verdict.

use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::judge::judged;
use crate::results::Verdict::{Fail, Pass};
use crate::results::sample::{Spike, fault, spike};
use crate::results::*;
use crate::scenario;

fn goals() -> impl Strategy<Value = Slo> {
    let bound = || option::weighted(0.3, 1.0..300.0);
    let success = option::of(prop::sample::select(vec![0.5, 0.95, 0.999, 1.0]));
    (success, [bound(), bound(), bound(), bound()], 0..3_u64).prop_map(
        |(success, [p50_ms, p95_ms, p99_ms, staleness_ms], lost_writes)| {
            let default = Slo::from(&scenario::Slo::default());
            let success = success.or(default.success);
            Slo { success, p50_ms, p95_ms, p99_ms, staleness_ms, lost_writes, ..default }
        },
    )
}

fn spikes() -> impl Strategy<Value = Spike> {
    let share = || prop::sample::select(vec![0.0, 0.0, 0.0, 0.0005, 0.005, 0.03, 0.3]);
    ([share(), share(), share()], 1.0..300.0, 1.0..300.0).prop_map(
        |([timed_out, shed, stale], p99_ms, oldest_ms)| Spike {
            timed_out,
            shed,
            stale,
            p99_ms,
            oldest_ms,
            ..spike("fix")
        },
    )
}

/// What the audit found: lost, doubled and oversold.
fn audits() -> impl Strategy<Value = [u64; 3]> {
    let count = || prop::sample::select(vec![0, 0, 0, 0, 1, 5]);
    [count(), count(), count()]
}

fn trial(spike: &Spike, goal: &Slo, [lost_writes, doubled_writes, oversold]: [u64; 3]) -> Trial {
    spike.trial().with(|trial| {
        trial.goal = Some(goal.clone());
        trial.counters = Some(Counters { lost_writes, doubled_writes, ..Counters::default() });
        trial.stock = Some(Stock { oversold, ..Stock::default() });
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_harmless_fault_changes_no_verdict(
        spike in spikes(),
        goal in goals(),
        audit in audits(),
        label in "(kill|partition|expire|restart_apps|delay) all",
        at in 0.0..9.0,
    ) {
        let plain = trial(&spike, &goal, audit);
        let faulted = plain.clone().with(|trial| trial.faults.push(fault(&label, at, at + 0.001)));
        prop_assert_eq!(judged(faulted).verdict, judged(plain).verdict);
    }

    #[test]
    fn serving_fewer_requests_never_turns_a_fail_into_a_pass(
        spike in spikes(),
        goal in goals(),
        audit in audits(),
        fewer in prop::sample::select(vec![0.0001, 0.004, 0.04, 0.4]),
        by_shedding: bool,
    ) {
        let mut worse = spike.clone();
        *(if by_shedding { &mut worse.shed } else { &mut worse.timed_out }) += fewer;
        let failed = judged(trial(&spike, &goal, audit)).verdict == Some(Fail);
        prop_assert!(!failed || judged(trial(&worse, &goal, audit)).verdict == Some(Fail));

        // Beyond what `success` allows, it does not help even if the rest turn fast and fresh.
        let relieved = Spike { p99_ms: 0.1, stale: 0.0, ..worse };
        let allowed = relieved.shed + relieved.timed_out < 1.0001 - goal.success.unwrap();
        prop_assert!(allowed || judged(trial(&relieved, &goal, [0; 3])).verdict != Some(Pass));
    }
}
