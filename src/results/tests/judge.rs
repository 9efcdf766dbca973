use crate::results::Verdict::{Fail, Inconclusive, Pass};
use crate::results::sample::{Spike, change, fault, overloaded, run, spike, times};
use crate::results::*;

pub fn judged(trial: Trial) -> Trial {
    trial.with(Trial::judge)
}

pub fn healthy() -> Trial {
    spike("fix").trial()
}

pub fn goal(trial: &mut Trial) -> &mut Slo {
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
    std::assert_matches!(lagging(0).warnings[..], [Warning::GeneratorLimit { .. }]);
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
    std::assert_matches!(late(8).warnings[..], [Warning::Hiccup { .. }]);
    assert_eq!(late(8).verdict, None);
    assert_eq!(judged(late(8)), late(8));
}

#[test]
fn peak_and_skew_come_from_the_busiest_phase() {
    let trial = judged(overloaded().trial());
    assert_eq!((trial.peak, trial.skew), (23_500.0, Some(23_500.0 / 8_400.0)));
}

#[test]
fn skew_leaves_out_replicas_that_nobody_reads() {
    let idle_replicas = Spike { demand: vec![900, 900, 900, 0, 0, 0], ..spike("none") }.trial();
    let idle_replicas = idle_replicas.with(|t| t.nodes[3..].iter_mut().for_each(|n| n.demand = 0));
    assert_eq!(judged(idle_replicas).skew, Some(1.0));
}

#[test]
fn a_failure_names_each_clause_and_its_phase() {
    let trial = judged(overloaded().trial().with(|trial| {
        (goal(trial).p90_ms, goal(trial).p95_ms) = (Some(0.1), Some(999.0));
        trial.counters = Some(Counters { doubled_writes: 2, ..Counters::default() });
    }));
    let named: Vec<_> = trial.breaches.iter().map(|it| (it.clause, it.phase.as_deref())).collect();
    let expected = [
        (Clause::LostWrites, None),
        (Clause::P90, Some("calm")),
        (Clause::Success, Some("sale")),
        (Clause::P90, Some("sale")),
        (Clause::P99, Some("sale")),
        (Clause::P90, Some("after")),
    ];
    assert_eq!(named, expected);
    assert_eq!((trial.breaches[2].measured, trial.breaches[2].bound), (0.62, 0.999));
}

#[test]
fn lag_excuses_neither_errors_nor_a_clause_that_far_more_requests_miss() {
    let lagging = |trial: Trial| {
        let sale = |stats: &mut Stats| (stats.missed_goal, stats.lagged) = (2000, 1500);
        judged(trial.with(|t| sale(&mut t.phases[1].stats))).verdict
    };
    assert_eq!(lagging(healthy().with(|t| goal(t).p50_ms = Some(1.0))), Some(Fail));
    let errors = |stats: &mut Stats| (stats.ok, stats.failed) = (stats.ok - 500, 500);
    assert_eq!(lagging(healthy().with(|t| errors(&mut t.phases[1].stats))), Some(Fail));
}

#[test]
fn a_clause_that_was_not_tested_cannot_pass() {
    let doubts = |change: fn(&mut Trial)| {
        let trial = judged(healthy().with(|t| goal(t).staleness_ms = Some(100.0)).with(change));
        assert_eq!(trial.verdict == Some(Pass), trial.doubts().next().is_none());
        trial.doubts().cloned().collect::<Vec<_>>()
    };
    assert_eq!(doubts(|t| t.setup.cached_for_ms = 100.0), []);
    assert_eq!(
        doubts(|t| t.setup.cached_for_ms = 101.0),
        [Warning::TtlAboveBound { ttl_ms: 101.0 }]
    );
    assert_eq!(doubts(|t| t.total.reads_after_write = 2), [Warning::TooFewWrites { writes: 2 }]);
    assert_eq!(
        doubts(|t| t.phases[1].closed_loop = true),
        [Warning::ClosedLoop { phase: "sale".into() }]
    );
    assert_eq!(doubts(|t| (t.phases[1].closed_loop, goal(t).p99_ms) = (true, None)), []);
}

#[test]
fn writes_that_could_not_be_audited_may_all_be_lost() {
    let allowing = |lost_writes| {
        let unaudited = Warning::Unaudited { writes: 40, why: Unauditable::NoLiveCopy };
        let trial = healthy().with(|t| (t.warnings, t.lost_values) = (vec![unaudited], 2));
        judged(trial.with(|t| goal(t).lost_writes = lost_writes)).verdict.unwrap()
    };
    assert_eq!([1, 41, 42].map(allowing), [Fail, Inconclusive, Pass]);
}

#[test]
fn a_pass_under_another_load_does_not_pass_the_run_unless_it_is_required() {
    let lighter = healthy().with(|t| t.setup.changes = vec![change("phases.0.rate", Aspect::Load)]);
    let run = run([overloaded().trial(), lighter]);
    assert_eq!([run.outcome(&[]), run.outcome(&["fix".into()])], [Fail, Pass]);
    assert_eq!(run.only(&["fix".into()]).outcome(&[]), Pass);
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
