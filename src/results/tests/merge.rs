use crate::results::sample::{Spike, overloaded, run, spike};
use crate::results::*;

fn slice(index: u32, trial: Trial) -> Run {
    let mut run = run([Trial { name: "none".into(), ..trial }]);
    run.command.extend(["--slice".into(), format!("{index}/2"), "--start-at=noon".into()]);
    Run { slice: Some(Slice { index, of: 2, run_id: "one".into() }), ..run }
}

fn merged(first: Trial, second: Trial) -> Trial {
    Run::merge(&[slice(1, second), slice(0, first)]).unwrap().trials.remove(0)
}

fn quick() -> Trial {
    spike("none").trial()
}

#[test]
fn histograms_are_added_and_the_sum_is_judged_afresh() {
    let slow = Spike { p99_ms: 200.0, ..spike("none") }.trial();
    let run = Run::merge(&[slice(0, quick()), slice(1, slow.clone())]).unwrap();
    let trial = &run.trials[0];
    assert_eq!(trial.total.offered, 2 * slow.total.offered);
    assert_eq!(trial.total.latency_ms.histogram().len(), trial.total.offered);
    assert_eq!(trial.intervals.iter().map(|i| i.stats.ok).sum::<u64>(), trial.total.ok);
    assert!(trial.total.latency_ms.p99 > Some(190.0), "a mean of percentiles would be about 100");
    assert_eq!(trial.verdict, Some(Verdict::Fail));
    assert_eq!((run.slice, run.command.join(" ")), (None, "hotshard run flash-sale".into()));
}

#[test]
fn nodes_are_matched_by_address() {
    let reversed = overloaded().trial().with(|trial| {
        trial.nodes.reverse();
        trial.phases.iter_mut().for_each(|phase| phase.demand.reverse());
        trial.intervals.iter_mut().for_each(|interval| interval.demand.reverse());
    });
    assert_eq!(
        merged(overloaded().trial(), reversed),
        merged(overloaded().trial(), overloaded().trial())
    );
    assert_eq!(merged(overloaded().trial(), overloaded().trial()).peak, 47_000.0);
}

#[test]
fn the_audit_compares_all_slices_with_what_the_first_read() {
    let audited = |acknowledged, stored| {
        quick().with(|trial| {
            trial.counters = Some(Counters { acknowledged, stored, ..Counters::default() })
        })
    };
    assert_eq!(merged(audited(10, 25), audited(15, 0)).verdict, Some(Verdict::Pass));
    assert_eq!(merged(audited(10, 21), audited(15, 0)).counters.unwrap().lost_writes, 4);
}

#[test]
fn a_late_slice_is_named_and_an_interrupted_one_leaves_the_sum_incomplete() {
    let late = merged(quick(), quick().with(|trial| trial.started += 2.0));
    assert_eq!(late.warnings, [Warning::LateStart { slice: 1, by_s: 2.0 }]);
    let stopped = Run { trials: Vec::new(), ..slice(1, quick()) };
    let run = Run::merge(&[slice(0, quick()), stopped]).unwrap();
    assert!(!run.complete && run.trials.is_empty());
}

#[test]
fn missing_repeated_and_foreign_slices_are_refused() {
    let first = slice(0, quick());
    let beside = |other: Run| Run::merge(&[first.clone(), other]).unwrap_err();
    let mut foreign = slice(1, quick());
    foreign.slice.as_mut().unwrap().run_id = "another".into();
    assert_eq!(beside(foreign), MergeError::Foreign { position: 1 });
    assert_eq!(beside(first.clone()), MergeError::Repeated { position: 1, index: 0 });
    assert_eq!(beside(run([])), MergeError::Whole { position: 1 });
    assert_eq!(Run::merge(&[first]).unwrap_err(), MergeError::Missing { index: 1, of: 2 });
}

#[test]
fn staleness_unknown_in_one_part_is_unknown_in_the_sum() {
    let part = |stale| Stats { offered: 1, ok: 1, stale, ..Stats::default() };
    let mut sum = Stats::default();
    sum.add(&part(Some(1)));
    assert_eq!(sum.stale, Some(1));
    sum.add(&part(None));
    sum.add(&part(Some(1)));
    assert_eq!(sum.stale, None);
}
