//! Warnings that need more than the stored result to see.

use std::time::Duration;

use super::measurements::Measurements;
use super::untested;
use crate::base::os;
use crate::results::{Trial, Warning};
use crate::scenario::{Invalidate, Limits, Scenario, TrialPlan};
use crate::target::Target;
use crate::target::fault::Injected;

/// A node that used less than this of each of its limits had time to spare.
const SPARE: f64 = 0.7;
/// A slice that starts later than this says so.
const LATE: Duration = Duration::from_millis(20);

pub(super) fn of(target: &Target<'_>, measured: &Measurements, trial: &Trial) -> Vec<Warning> {
    let TrialPlan { scenario, mitigation, .. } = target.plan;
    let mut warnings = Vec::new();
    for Injected { label, failure, .. } in &measured.injected {
        warnings.extend(
            failure.clone().map(|reason| Warning::FaultFailed { label: label.clone(), reason }),
        );
    }
    let failovers = measured.promotions.unplanned(scenario, measured.start).into_iter();
    warnings.extend(failovers.map(|(shard, at_s)| Warning::UnplannedFailover { shard, at_s }));
    warnings.extend(measured.polled.refusal.as_ref().map(|refusal| Warning::Unseen {
        commands: format!("a request of the `{}` detector ({refusal})", mitigation.detect.name()),
        what: "every hot key".into(),
    }));
    warnings.extend(measured.node_cpu.as_ref().and_then(|cpu| idle_nodes(scenario, trial, cpu)));
    warnings.extend(too_few_cores(target, trial, os::cores() as u32));
    let late = measured.slice.filter(|_| measured.late > LATE);
    warnings.extend(
        late.map(|slice| Warning::LateStart {
            slice: slice.index,
            by_s: measured.late.as_secs_f64(),
        }),
    );
    warnings.extend(long_ttls(target.plan));
    warnings.extend(untested::postponed_expiry(target.plan));
    warnings.extend(untested::found_nothing(target.plan, trial));
    warnings
}

/// It matters only where the load is spread, or was too much with no fault to explain it.
fn too_few_cores(target: &Target<'_>, trial: &Trial, cores: u32) -> Option<Warning> {
    let nodes = trial.nodes.len() as u32;
    let threads = trial.generator.threads;
    let unlimited = target.lab.is_some() && target.plan.scenario.redis.limits == Limits::default();
    let spreads = trial.costs.extra_keys > 0 || target.cluster.reads_replicas();
    let overloaded = trial.total.pool_timeouts > 0 && trial.faults.is_empty();
    (unlimited && nodes + threads > cores && (spreads || overloaded))
        .then_some(Warning::TooFewCores { nodes, threads, cores })
}

fn long_ttls(plan: &TrialPlan) -> impl Iterator<Item = Warning> {
    let TrialPlan { scenario, mitigation, .. } = plan;
    let forced = scenario.expirations().next().is_some();
    // Staggered keys are part of the way through their TTLs, so some expire however long it is.
    let unstaggered = scenario
        .keys
        .iter()
        .filter(|group| !forced && (group.expire_together || group.preload.fraction() == 0.0));
    let ttls = [
        (
            "l1_cache.ttl",
            mitigation
                .l1_cache
                .filter(|cache| cache.invalidate == Invalidate::Ttl)
                .map(|cache| cache.ttl),
        ),
        ("edge_cache.ttl", mitigation.edge_cache.map(|cache| cache.ttl)),
        ("keys.ttl", unstaggered.filter_map(|group| group.ttl).max()),
    ];
    let duration = scenario.duration();
    ttls.into_iter()
        .filter(move |&(_, ttl)| ttl > Some(duration))
        .map(|(setting, _)| Warning::TtlOutlastsRun { setting: setting.into() })
}

/// A load that the apps held back while no node was near a limit, with no fault to explain it.
/// `cpu` is the CPU time that each node used.
fn idle_nodes(scenario: &Scenario, trial: &Trial, cpu: &[f64]) -> Option<Warning> {
    let setup = &trial.setup;
    let timeouts = trial.total.pool_timeouts;
    let limited = scenario.redis.limits != Limits::default();
    let flat_out = limited
        && setup.mechanisms.is_empty()
        && trial.phases.iter().all(|phase| phase.closed_loop);
    let queued = timeouts > trial.total.offered / 1000 && trial.total.lagged * 2 <= timeouts;
    if !(flat_out || queued) || !trial.faults.is_empty() {
        return None;
    }
    // A node was strained while it had the most demand and requests were held back. All that it did
    // is set against that time alone, which errs towards silence.
    let mut strained = vec![0.0; trial.nodes.len()];
    let measured = trial.intervals.iter().filter(|interval| !trial.phases[interval.phase].warmup);
    for interval in measured.filter(|interval| flat_out || interval.stats.pool_timeouts > 0) {
        let (busiest, _) = interval.demand.iter().enumerate().max_by_key(|&(_, demand)| demand)?;
        strained[busiest] += interval.duration_s;
    }
    let mut nodes = trial.nodes.iter().zip(strained).zip(cpu);
    let idle = nodes.all(|((node, seconds), &cpu)| {
        let spare = |used: f64, limit: Option<f64>| {
            limit.is_none_or(|limit| used < SPARE * limit * seconds)
        };
        seconds == 0.0
            || spare(cpu, setup.cpu_limit.or(Some(1.0)))
                && spare(node.commands as f64, setup.ops_limit)
                && spare(node.bytes as f64, setup.bandwidth_limit.map(|limit| limit as f64))
    });
    idle.then_some(if flat_out { Warning::NodeNotFull } else { Warning::PoolLimit { timeouts } })
}
