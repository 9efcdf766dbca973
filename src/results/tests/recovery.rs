use super::judge::{goal, healthy, judged};
use crate::results::sample::{Spike, fault, spike, times};
use crate::results::*;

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
fn every_clause_must_hold_again() {
    let during = |change: fn(&mut Stats), bound: fn(&mut Slo)| {
        let trial = healthy().with(|trial| {
            bound(goal(trial));
            trial.intervals[12..20].iter_mut().for_each(|interval| change(&mut interval.stats));
        });
        recoveries(trial, &[(3.0, 4.0)])[0]
    };
    let slower = |stats: &mut Stats| stats.latency_ms = times(stats.ok, 30.0);
    assert_eq!(during(slower, |_| ()), Some(0.0));
    assert_eq!(during(slower, |goal| goal.p50_ms = Some(10.0)), Some(2.0));
    let stale = |stats: &mut Stats| stats.stale_age_ms = times(stats.ok, 900.0);
    assert_eq!(during(stale, |goal| goal.staleness_ms = Some(100.0)), Some(2.0));
}

#[test]
fn a_short_calm_or_a_lucky_one_is_no_recovery() {
    assert_eq!(recoveries(healthy().unhealthy(3.0..8.5), &[(3.0, 9.0)]), [Some(5.5)]);
    assert_eq!(recoveries(healthy().unhealthy(3.0..8.75), &[(3.0, 9.0)]), [None]);
    // One request in ten fails, and none of the last 40 happens to.
    let sparse = healthy().with(|trial| {
        for interval in &mut trial.intervals {
            let failed = u64::from((3.0..8.0).contains(&interval.start_s));
            interval.stats = Stats { offered: 10, ok: 10 - failed, failed, ..Stats::default() };
        }
    });
    assert_eq!(recoveries(sparse, &[(3.0, 9.0)]), [None]);
}

#[test]
fn one_stray_interval_long_afterwards_does_not_undo_a_recovery() {
    let stray = healthy().unhealthy(3.0..4.0).with(|trial| {
        let stats = &mut trial.intervals[22].stats;
        (stats.ok, stats.failed) = (stats.ok - 10, 10);
    });
    assert_eq!(recoveries(stray, &[(3.0, 4.0)]), [Some(1.0)]);
}

#[test]
fn only_the_requests_that_the_goal_is_about_count() {
    let calm = healthy().intervals;
    let bystanders_spared = healthy().unhealthy(3.0..9.0).with(|trial| {
        trial.intervals.iter_mut().zip(calm).for_each(|(it, calm)| it.audience = Some(calm.stats));
    });
    assert_eq!(recoveries(bystanders_spared, &[(3.0, 4.0)]), [Some(0.0)]);
}

#[test]
fn a_trial_that_lost_writes_did_not_stay_healthy() {
    assert_eq!(recoveries(healthy().with(|t| t.lost_values = 1), &[(3.0, 4.0)]), [None]);
}

#[test]
fn requests_that_a_later_fault_caught_under_way_are_not_the_earlier_ones() {
    let mut trial = spike("none").trial().unhealthy(3.75..5.0);
    trial.faults = vec![fault("delay", 0.5, 1.0), fault("partition", 4.0, 5.0)];
    trial.judge();
    assert_eq!([0, 1].map(|index| trial.faults[index].recovery_s), [Some(0.0), Some(1.0)]);
}
