//! Warnings that need more than the stored result to see.

use std::time::Duration;

use super::measurements::Measurements;
use super::untested;
use crate::base::os;
use crate::results::{Trial, Warning};
use crate::scenario::{Invalidate, Limits, TrialPlan};
use crate::target::Target;
use crate::target::fault::Injected;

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
    warnings.extend(measured.deaths.iter().cloned());
    warnings.extend(untested::redis_unused(trial));
    warnings.extend(untested::value_missing(target.plan, trial));
    warnings.extend(trial.idle_nodes());
    warnings.extend(measured.calibration.and_then(|it| it.drift(target.plan, trial)));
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
