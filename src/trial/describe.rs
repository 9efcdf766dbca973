//! What a trial ran on and aimed for, in the result's terms.

use std::sync::Arc;
use std::time::Duration;

use super::record::Sheet;
use super::stage::Stage;
use crate::client;
use crate::results::{self, Goal, Node, Role, Setup, Trial};
use crate::scenario::{Admit, Audience, Detect, Kind, Slo};

/// Fills in all that does not come from counting requests.
pub fn describe(trial: &mut Trial, stage: &Stage<'_>, total: &Sheet) {
    let (scenario, keyspace) = (&stage.plan.scenario, stage.keyspace());
    trial.name = stage.plan.mitigation.name.clone();
    trial.swept = stage.plan.swept.clone();
    trial.goal = scenario.slo.as_ref().map(goal);
    trial.setup = setup(stage);
    trial.origin = scenario.origin.as_ref().map(|origin| results::Origin {
        queries: total.origin.queries.iter().sum(),
        real: origin.url.is_some(),
        connections: origin.connections,
        peak_in_use: total.origin.peak_in_use,
        peak_waiting: total.origin.peak_waiting,
    });
    for key in keyspace.hot_keys() {
        let layout = keyspace.layout(key);
        trial.costs.extra_keys += u64::from(layout.pieces() - 1);
        if keyspace.group(key).kind == Kind::String {
            trial.costs.extra_bytes += u64::from(layout.copies - 1) * keyspace.size(key);
        }
    }

    let nodes = stage.cluster.nodes();
    let node = |node: &Arc<client::Node>| {
        let traffic = total.traffic.get(node.id).copied().unwrap_or_default();
        Node {
            address: node.address.to_string(),
            shard: node.shard as u32 + 1,
            role: if node.was_primary { Role::Primary } else { Role::Replica },
            demand: traffic.demand,
            commands: traffic.commands,
            bytes: traffic.bytes,
        }
    };
    trial.nodes = nodes.iter().map(node).collect();
    let phases = trial.phases.iter_mut().map(|phase| &mut phase.demand);
    for demand in phases.chain(trial.intervals.iter_mut().map(|interval| &mut interval.demand)) {
        demand.resize(nodes.len(), 0);
    }
}

fn setup(stage: &Stage<'_>) -> Setup {
    let (scenario, mitigation, keyspace) =
        (&stage.plan.scenario, &stage.plan.mitigation, stage.keyspace());
    let laid_out = keyspace.hot_keys().any(|key| keyspace.layout(key).pieces() > 1);
    let told = mitigation.detect == Detect::Known
        && mitigation.l1_cache.is_some_and(|cache| cache.admit == Admit::Hot);
    let limits = scenario.redis.limits;
    Setup {
        server: None,
        lab: stage.lab.is_some(),
        cpu_limit: limits.cpu.map(|share| share.fraction()),
        ops_limit: limits.ops,
        bandwidth_limit: limits.bandwidth.map(|bytes| bytes.as_u64()),
        apps: scenario.apps.instances,
        mechanisms: mitigation.mechanisms().into_iter().map(String::from).collect(),
        from_s: mitigation.from.map(|from| from.as_secs_f64()),
        foresight: laid_out || told,
        hot_keys: keyspace.hot_keys().map(|key| keyspace.label(key)).collect(),
    }
}

fn goal(slo: &Slo) -> Goal {
    let ms = |bound: Option<Duration>| bound.map(|bound| bound.as_micros() as f64 / 1e3);
    Goal {
        success: slo.success.map(|share| share.fraction()),
        p50_ms: ms(slo.p50),
        p99_ms: ms(slo.p99),
        p999_ms: ms(slo.p999),
        staleness_ms: ms(slo.staleness),
        of: match slo.of {
            Audience::All => results::Audience::All,
            Audience::Hot => results::Audience::Hot,
            Audience::Bystanders => results::Audience::Bystanders,
        },
    }
}
