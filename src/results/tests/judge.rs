use crate::results::Verdict::{Fail, Inconclusive, Pass};
use crate::results::sample::{Spike, fault, overloaded, run, spike, times};
use crate::results::*;

fn judged(trial: Trial) -> Trial {
    trial.with(Trial::judge)
}

fn healthy() -> Trial {
    spike("fix").trial()
}

fn goal(trial: &mut Trial) -> &mut Slo {
    trial.goal.as_mut().unwrap()
}

#[test]
fn calm_phases_cannot_hide_a_bad_spike_and_a_warm_up_decides_nothing() {
    let trial = Spike { timed_out: 0.00105, ..spike("fix") }.trial();
    assert_eq!(judged(trial.clone()).verdict, Some(Fail));
    assert_eq!(judged(trial.with(|t| t.phases[1].warmup = true)).verdict, Some(Pass));
}

#[test]
fn exactly_the_goal_meets_it() {
    let exact = healthy().with(|t| (t.phases[1].stats.offered, t.phases[1].stats.ok) = (1000, 999));
    assert_eq!(judged(exact.with(|t| goal(t).success = Some(99.9 / 100.0))).verdict, Some(Pass));
}

#[test]
fn a_goal_for_bystanders_ignores_hot_requests() {
    let trial = overloaded().trial().with(|t| t.phases[1].bystanders = healthy().total);
    assert_eq!(judged(trial.clone().with(|t| goal(t).of = Audience::Hot)).verdict, Some(Fail));
    assert_eq!(judged(trial.with(|t| goal(t).of = Audience::Bystanders)).verdict, Some(Pass));
}

#[test]
fn serving_nothing_fails_a_goal_that_only_bounds_latency() {
    let trial = Spike { shed: 1.0, ..spike("fix") }.trial().with(|t| goal(t).success = None);
    assert_eq!(judged(trial).verdict, Some(Fail));
}

#[test]
fn a_fail_is_inconclusive_once_lag_explains_half_the_misses() {
    let lagging = |short_of_half: u64| {
        judged(overloaded().trial().with(|trial| {
            let stats = &mut trial.phases[1].stats;
            stats.lagged = stats.offered / 2 - short_of_half;
        }))
    };
    assert_eq!(lagging(1).verdict, Some(Fail));
    assert_eq!(lagging(0).verdict, Some(Inconclusive));
    assert!(matches!(lagging(0).warnings[..], [Warning::GeneratorLimit { .. }]));
}

#[test]
fn stale_answers_fail_whatever_the_lag_and_unknown_ages_prove_nothing() {
    let bounded = |trial: Trial| trial.with(|t| goal(t).staleness_ms = Some(100.0));
    let old = Spike { stale: 0.1, ..spike("fix") }.trial().with(|t| t.phases[1].stats.lagged = 9);
    assert_eq!(judged(bounded(old)).verdict, Some(Fail));
    assert_eq!(judged(bounded(healthy())).verdict, Some(Pass));
    let unknown = judged(bounded(healthy().with(|t| t.total.stale = None)));
    assert_eq!(unknown.verdict, Some(Inconclusive));
    assert_eq!(unknown.warnings, [Warning::StalenessUnknown]);
}

#[test]
fn overselling_unexplained_losses_and_interruptions_never_pass() {
    let oversold = healthy().with(|t| t.stock = Some(Stock { oversold: 1, ..Stock::default() }));
    assert_eq!(judged(oversold).verdict, Some(Fail));
    assert_eq!(judged(healthy().with(|t| t.complete = false)).verdict, Some(Inconclusive));

    let losing = healthy().with(|trial| {
        trial.counters = Some(Counters { lost_writes: 3, ..Counters::default() });
        trial.faults.push(fault("any", 3.0, 4.0));
    });
    assert_eq!(judged(losing.clone()).verdict, Some(Fail));
    assert_eq!(judged(losing.with(|t| goal(t).lost_writes = 3)).verdict, Some(Pass));
}

#[test]
fn a_late_generator_is_named_even_with_no_goal_and_judging_twice_changes_nothing() {
    let late = |requests: u64| {
        judged(healthy().with(|t| (t.goal, t.generator.lag_ms) = (None, times(requests, 90.0))))
    };
    assert_eq!(late(50_000).warnings, [Warning::GeneratorLimit { lagged: 50_000 }]);
    assert!(matches!(late(8).warnings[..], [Warning::Hiccup { .. }]));
    assert_eq!(late(8).verdict, None);
    assert_eq!(judged(late(8)), late(8));
}

#[test]
fn peak_and_skew_come_from_the_busiest_phase() {
    let trial = judged(overloaded().trial());
    assert_eq!((trial.peak, trial.skew), (23_500.0, Some(23_500.0 / 8_400.0)));
}

fn recoveries(trial: Trial, faults: &[(f64, f64)]) -> Vec<Option<f64>> {
    let faults = faults.iter().map(|&(from, to)| fault("kill", from, to)).collect();
    judged(Trial { faults, ..trial }).faults.iter().map(|fault| fault.recovery_s).collect()
}

#[test]
fn recovery_lasts_until_service_is_healthy_for_good() {
    let kill = [(3.0, 4.0)];
    assert_eq!(recoveries(healthy(), &kill), [Some(0.0)]);
    assert_eq!(recoveries(healthy().unhealthy(3.0..4.5), &kill), [Some(1.5)]);
    assert_eq!(recoveries(healthy().unhealthy(3.0..4.0).unhealthy(5.0..6.0), &kill), [Some(3.0)]);
    assert_eq!(recoveries(healthy().unhealthy(3.0..99.0), &kill), [None]);
}

#[test]
fn a_fault_is_not_blamed_for_a_later_one_or_with_no_goal_for_a_limiter_at_work() {
    let twice = healthy().unhealthy(1.0..2.0).unhealthy(6.0..6.5);
    assert_eq!(recoveries(twice, &[(1.0, 1.5), (6.0, 6.2)]), [Some(1.0), Some(0.5)]);
    let limited = Spike { shed: 0.5, ..spike("limit") }.trial();
    assert_eq!(recoveries(limited.clone(), &[(4.0, 5.0)]), [Some(3.0)]);
    assert_eq!(recoveries(Trial { goal: None, ..limited }, &[(4.0, 5.0)]), [Some(0.0)]);
}

#[test]
fn with_no_goal_a_stall_without_failures_still_has_a_recovery_time() {
    let stalled = healthy().with(|trial| {
        trial.goal = None;
        trial.intervals[12..16].iter_mut().for_each(|i| i.stats.latency_ms = times(100, 900.0));
    });
    assert_eq!(recoveries(stalled, &[(3.0, 4.0)]), [Some(1.0)]);
}

#[test]
fn the_outcome_follows_the_table_of_exit_codes() {
    let outcome = |trials: &[(&str, Verdict)], required: &[&str]| {
        let trial = |&(name, verdict): &(&str, Verdict)| Trial {
            name: name.into(),
            verdict: Some(verdict),
            goal: Some(Slo::default()),
            ..Trial::default()
        };
        let required: Vec<String> = required.iter().map(|&name| name.into()).collect();
        Run { trials: trials.iter().map(trial).collect(), ..Run::default() }.outcome(&required)
    };
    let mixed = [("a", Fail), ("b", Inconclusive), ("c", Pass)];
    assert_eq!(outcome(&mixed, &[]), Pass);
    assert_eq!(outcome(&mixed[..2], &[]), Inconclusive);
    assert_eq!(outcome(&mixed[..1], &[]), Fail);
    assert_eq!(outcome(&mixed, &["c"]), Pass);
    assert_eq!(outcome(&mixed, &["b", "c"]), Inconclusive);
    assert_eq!(outcome(&mixed, &["a", "b"]), Fail);
    assert_eq!(outcome(&mixed, &["never-run"]), Fail);
    assert_eq!(outcome(&[("a", Pass), ("a", Fail)], &[]), Fail, "one round of two failed");
    assert_eq!(run([overloaded().trial().with(|t| t.goal = None)]).outcome(&[]), Pass);
}
