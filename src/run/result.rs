//! Builds a trial's result from its measurements.

use std::time::{Duration, UNIX_EPOCH};

use super::measurements::Measurements;
use super::{failovers, queue, warnings};
use crate::app::detect::{Truth, score};
use crate::base::os;
use crate::base::runtime::CachedInstant;
use crate::client::Node;
use crate::engine::{Audit, Collected, StatsAccumulator, TickStats, WorkerContext};
use crate::results::{
    self, Costs, Fault, Generator, Group, Interval, NodeStats, Origin, Queue, Role, Setup, Slo,
    Trial, Verdict, Warning,
};
use crate::scenario::{
    Deployment, Detect, Kind, Limits, MechanismNeeds, Scenario, Service, TrialPlan,
};
use crate::target::Target;
use crate::target::lab::Lab;
use crate::workload::keyspace::Keyspace;

/// A trial with no `audit` was cut short. `shared` are the warnings from beyond its own load.
pub(super) fn build(
    target: &Target<'_>,
    measured: &Measurements,
    audit: Option<Audit>,
    shared: Vec<Warning>,
) -> Trial {
    let TrialPlan { scenario, mitigation, swept, .. } = target.plan;
    let Measurements { collected: Collected { intervals, phases, total }, output, .. } = measured;
    let keyspace = target.keyspace();
    // A node that took no command in a stretch of time is missing from its list.
    let (mut phases, mut intervals) = (phases.clone(), intervals.clone());
    let lists = phases.iter_mut().map(|phase| &mut phase.demand);
    for counts in lists.chain(intervals.iter_mut().flat_map(Interval::by_node)) {
        counts.resize(measured.nodes.len(), 0);
    }
    let Audit { stock, counters, lost_values, warnings: audit_warnings } =
        audit.clone().unwrap_or_default();
    let trial = Trial {
        name: mitigation.name.clone(),
        swept: swept.clone(),
        complete: audit.is_some(),
        started: measured.started.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64(),
        setup: setup(target, measured.server.clone()),
        goal: scenario.slo.as_ref().map(Slo::from),
        total: total.total().finish(),
        hot: total.of(true).finish(),
        bystanders: total.of(false).finish(),
        groups: groups(scenario, total),
        nodes: measured.nodes.iter().map(|node| node_stats(node, measured)).collect(),
        app_threads: scenario.apps.workers.map(|each| u64::from(each) * measured.apps as u64),
        generator: Generator {
            cpu_s: measured.cpu.as_secs_f64(),
            lag_p99_ms: None,
            lag_ms: total.lag.finish(),
            threads: measured.threads as u32,
            preload_s: measured.preload.as_secs_f64(),
        },
        service: mitigation.service.as_ref().map(|service| results::Service {
            url: if let Service::Url(url) = service { Some(url.to_string()) } else { None },
            direct_writes: output.direct_writes,
            cores: os::cores() as u32,
            readings: measured.service_readings.clone(),
        }),
        origin: measured.context.origin.as_ref().and(scenario.origin.as_ref()).map(|origin| {
            Origin {
                queries: total.origin.queries.iter().sum(),
                real: origin.url.is_some(),
                connections: origin.connections,
                peak_in_use: total.origin.peak_in_use,
                peak_waiting: total.origin.peak_waiting,
            }
        }),
        stock,
        counters,
        lost_values,
        costs: costs(keyspace, measured),
        errors: total.errors.iter().map(|(&error, &count)| (error.into(), count)).collect(),
        faults: faults(scenario, measured),
        detection: mitigation.uses_detector().then(|| {
            let WorkerContext { workload, fleet, .. } = &*measured.context;
            let truth =
                Truth { scenario, keyspace, workload, intervals: &intervals, apps: measured.apps };
            score(&fleet.detector, &truth, measured.polled.cost)
        }),
        top_keys: output.top_keys.list(keyspace, &*measured.topology),
        slowest: output.slow_log.list(keyspace),
        phases,
        intervals,
        // These follow from the fields above, or from the trial's place in the run.
        warnings: Vec::new(),
        verdict: None,
        breaches: Vec::new(),
        peak: 0.0,
        skew: None,
        round: 0,
        headroom: None,
        search: None,
    };
    let mut trial = Trial {
        warnings: [warnings::of(target, measured, &trial), audit_warnings, shared].concat(),
        ..trial
    };
    trial.judge();
    if trial.verdict == Some(Verdict::Pass) {
        let queue = queue::growing(&trial, target.plan, measured.capacity);
        let known = queue.filter(|&queue| queue != Queue::Unknown);
        trial.warnings.extend(known.map(|queue| Warning::NotSustained { queue }));
    }
    trial
}

fn setup(target: &Target<'_>, server: Option<String>) -> Setup {
    let TrialPlan { scenario, mitigation, changes, .. } = target.plan;
    let keyspace = target.keyspace();
    // A lone app makes every write itself.
    let cached_for =
        |needs: MechanismNeeds| needs.cached_for[usize::from(scenario.apps.instances == 1)];
    let laid_out = keyspace.hot_keys().any(|key| keyspace.layout(key).pieces() > 1);
    let limits = scenario.redis.limits;
    let tls = scenario.redis.url.as_ref().is_some_and(|url| url.tls);
    Setup {
        server,
        lab: target.lab.is_some(),
        cpu_limit: limits.cpu.map(|share| share.fraction()),
        ops_limit: limits.ops,
        connection_cost: limits.ops.map(|_| Limits::connection_cost(tls)),
        bandwidth_limit: limits.bandwidth.map(|bytes| bytes.as_u64()),
        apps: scenario.apps.instances,
        topology: target
            .cluster
            .sentinels()
            .map(|_| Deployment::Sentinel)
            .or(scenario.redis.topology),
        counted_by_servers: target.plan.is_counted_by_servers(),
        mechanisms: mitigation.mechanisms().map(|mechanism| mechanism.name().into()).collect(),
        parts_read: (mitigation.split_value)
            .map(|split| (split.parts_read, split.parts))
            .filter(|(read, all)| read < all),
        from_s: mitigation.from.map(|from| from.as_secs_f64()),
        foresight: laid_out || mitigation.uses_detector() && mitigation.detect == Detect::Known,
        hot_keys: keyspace.hot_keys().map(|key| keyspace.label(key)).collect(),
        may_be_stale: mitigation.needs().any(|needs| needs.may_be_stale)
            || mitigation.service.is_some(),
        cached_for_ms: mitigation.needs().map(cached_for).sum::<Duration>().as_secs_f64() * 1e3,
        config: target.lab.as_ref().map(Lab::settings).unwrap_or_default(),
        changes: changes.clone(),
    }
}

fn groups(scenario: &Scenario, total: &TickStats) -> Vec<Group> {
    let group = |(index, accumulators): (usize, &[StatsAccumulator; 2])| Group {
        name: scenario.keys[index].name.clone(),
        stats: StatsAccumulator::sum(accumulators).finish(),
        origin_queries: total.origin.queries.get(index).copied().unwrap_or(0),
    };
    total.accumulators.iter().enumerate().map(group).collect()
}

fn node_stats(node: &Node, measured: &Measurements) -> NodeStats {
    let traffic = measured.collected.total.traffic.get(node.id).copied().unwrap_or_default();
    let (usage, readings) = measured.own_figures(node);
    NodeStats {
        address: node.address.to_string(),
        shard: node.shard as u32 + 1,
        role: if node.was_primary { Role::Primary } else { Role::Replica },
        demand: traffic.demand,
        commands: traffic.commands,
        bytes: traffic.bytes,
        connections: traffic.connections,
        usage,
        readings,
    }
}

fn costs(keyspace: &Keyspace, measured: &Measurements) -> Costs {
    let strings = keyspace.hot_keys().filter(|&key| keyspace.group(key).kind == Kind::String);
    Costs {
        extra_keys: keyspace
            .hot_keys()
            .map(|key| u64::from(keyspace.layout(key).pieces() - 1))
            .sum(),
        extra_bytes: strings
            .map(|key| u64::from(keyspace.layout(key).copies - 1) * keyspace.size(key))
            .sum(),
        app_bytes: measured.output.app_bytes,
        ..measured.collected.total.costs.clone()
    }
}

fn faults(scenario: &Scenario, measured: &Measurements) -> Vec<Fault> {
    let seconds = |at: CachedInstant| (at - measured.start).as_secs_f64();
    let planned = measured.injected.iter().map(|fault| Fault {
        label: fault.label.clone(),
        start_s: seconds(fault.start),
        end_s: fault.end.map(seconds),
        planned: true,
        recovery_s: None,
    });
    let unplanned = measured.promotions.unplanned(scenario, measured.start).into_iter();
    let intervals = &measured.collected.intervals;
    planned
        .chain(unplanned.map(|(shard, at_s)| failovers::as_fault(shard, at_s, intervals)))
        .collect()
}
