//! Warnings that need more than the stored result to see.

use super::stage::Stage;
use crate::results::{Trial, Warning};
use crate::scenario::{Action, Invalidate, Limits, TrialPlan};

/// A node that used less than this of each of its limits had time to spare.
const SPARE: f64 = 0.7;

/// It matters only where the load is spread, or was too much with no fault to explain it.
pub fn too_few_cores(stage: &Stage<'_>, trial: &Trial, cores: u32) -> Option<Warning> {
    let (nodes, threads) = (trial.nodes.len() as u32, trial.generator.threads);
    let unlimited = stage.lab.is_some() && stage.plan.scenario.redis.limits == Limits::default();
    let spreads = trial.costs.extra_keys > 0 || stage.plan.mitigation.replicas.is_some();
    let overloaded = trial.total.pool_timeouts > 0 && trial.faults.is_empty();
    (unlimited && nodes + threads > cores && (spreads || overloaded))
        .then_some(Warning::TooFewCores { nodes, threads, cores })
}

pub fn long_ttls(plan: &TrialPlan) -> impl Iterator<Item = Warning> {
    let TrialPlan { scenario, mitigation, .. } = plan;
    let forced = scenario.faults.iter().any(|fault| matches!(fault.action, Action::Expire(_)));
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
/// `cpu_before` is each node's CPU time at the start.
pub async fn idle_nodes(
    stage: &Stage<'_>,
    trial: &Trial,
    cpu_before: Option<Vec<f64>>,
) -> Option<Warning> {
    let (setup, timeouts) = (&trial.setup, trial.total.pool_timeouts);
    let limited = stage.plan.scenario.redis.limits != Limits::default();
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
    let (cpu_before, cpu_after) = (cpu_before?, stage.cpu_times().await?);
    let mut nodes = trial.nodes.iter().zip(strained).zip(cpu_after.into_iter().zip(cpu_before));
    let idle = nodes.all(|((node, seconds), (after, before))| {
        let spare = |used: f64, limit: Option<f64>| {
            limit.is_none_or(|limit| used < SPARE * limit * seconds)
        };
        seconds == 0.0
            || spare(after - before, setup.cpu_limit.or(Some(1.0)))
                && spare(node.commands as f64, setup.ops_limit)
                && spare(node.bytes as f64, setup.bandwidth_limit.map(|limit| limit as f64))
    });
    idle.then_some(if flat_out { Warning::NodeNotFull } else { Warning::PoolLimit { timeouts } })
}
