//! What filled during a phase.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::utilization::Series;
use super::{Fault, Interval, NodeName, NodeStats, Phase, Role, Trial, Warning};
use crate::base::figures::counted;

/// A limit that is reached for a shorter time may have been reached by chance.
const SHORTEST_S: f64 = 0.29;
/// In a phase that met its goal, a limit counts only if it was reached for this share of the time.
const LASTING: f64 = 1.0 / 3.0;
/// A node that used less than this of each of its limits had time to spare.
const SPARE: f64 = 0.7;
/// A node that refuses writes is within this share of its `maxmemory`.
const FULL_MEMORY: f64 = 0.95;
/// How long after a fault its backlog can still fill the apps' pool.
const AFTERMATH_S: f64 = 2.0;
/// What each node has a limited amount of, every second.
const RATES: [Resource; 3] = [Resource::Cpu, Resource::Commands, Resource::Link];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bottleneck {
    pub kind: Resource,
    /// Empty unless it is a resource that each node has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<NodeName>,
    /// For memory: the keys that those nodes had evicted by the end of the phase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evictions: Option<u64>,
}

/// Each can fill those after it: a slow node's reply buffers evict keys, misses go to the origin,
/// and requests that wait hold the apps' threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Cpu,
    /// `limits.ops`.
    Commands,
    /// `limits.bandwidth`.
    Link,
    Memory,
    OriginPool,
    AppPool,
    AppThreads,
    /// That of a real service's own processes.
    ServiceCpu,
    /// A kind that a later version wrote.
    #[serde(other)]
    Unknown,
}

impl Trial {
    /// What filled during `phase`, the root cause first. It is what the judge stored, if it has:
    /// the counts of pooled rounds cannot be set against one round's limits.
    pub fn bottlenecks(&self, phase: &Phase) -> Vec<Bottleneck> {
        phase.bottlenecks.clone().unwrap_or_else(|| self.find_bottlenecks(phase))
    }

    pub(super) fn judge_bottlenecks(&mut self) {
        for index in 0..self.phases.len() {
            self.phases[index].bottlenecks = Some(self.find_bottlenecks(&self.phases[index]));
        }
    }

    /// The warning that the apps held the load back while the nodes had time to spare.
    pub(crate) fn idle_nodes(&self) -> Option<Warning> {
        let setup = &self.setup;
        let limited =
            setup.cpu_limit.or(setup.ops_limit).is_some() || setup.bandwidth_limit.is_some();
        if limited
            && setup.mechanisms.is_empty()
            && self.service.is_none()
            && self.phases.iter().all(|it| it.closed_loop)
        {
            let mut phases = self.measured_phases().peekable();
            let idle = phases.peek().is_some() && phases.all(|it| self.had_time(it, |_| true));
            return (idle && self.faults.is_empty()).then_some(Warning::NodeNotFull);
        }
        let is_pool = |it: &Bottleneck| it.kind == Resource::AppPool;
        let phases = self.measured_phases().filter(|it| self.bottlenecks(it).iter().any(is_pool));
        let timeouts = phases.map(|phase| phase.stats.pool_timeouts).sum();
        (timeouts > 0).then_some(Warning::PoolLimit { timeouts })
    }

    fn find_bottlenecks(&self, phase: &Phase) -> Vec<Bottleneck> {
        let filled = |kind, node| self.filled(phase, &self.saturation(phase, kind, node));
        let of_nodes = RATES.into_iter().filter_map(|kind| {
            let nodes = self.nodes_where(|node| filled(kind, node));
            (!nodes.is_empty()).then_some(Bottleneck { kind, nodes, evictions: None })
        });
        let mut found: Vec<_> = of_nodes.collect();
        let pool = found.is_empty() && self.pool_was_short(phase);
        let threads =
            is_many(phase.stats.thread_timeouts, phase) || filled(Resource::AppThreads, 0);
        found.extend(self.full_memory(phase));
        for (kind, is_full) in [
            (Resource::OriginPool, filled(Resource::OriginPool, 0)),
            (Resource::AppPool, pool),
            (Resource::AppThreads, threads),
            (Resource::ServiceCpu, filled(Resource::ServiceCpu, 0)),
        ] {
            found.extend(is_full.then_some(Bottleneck { kind, nodes: vec![], evictions: None }));
        }
        found
    }

    /// Whether a resource was saturated for long enough to matter.
    fn filled(&self, phase: &Phase, saturated: &Series<bool>) -> bool {
        let stretches = saturated.split(|&(_, is_full)| !is_full);
        let lengths = stretches.map(|it| it.iter().map(|(it, _)| it.duration_s).sum::<f64>());
        let longest = lengths.clone().fold(0.0, f64::max);
        let met_goal =
            self.goal.as_ref().is_some_and(|goal| goal.missed(phase.of(goal.of)).next().is_none());
        longest > SHORTEST_S.min(phase.duration_s / 2.0)
            && (!met_goal || lengths.sum::<f64>() >= LASTING * phase.duration_s)
    }

    /// The nodes that evicted keys in `phase` or refused its writes, or whose earlier evictions
    /// explain its misses.
    fn full_memory(&self, phase: &Phase) -> Option<Bottleneck> {
        let is_last = self.phases.last().is_some_and(|last| last.name == phase.name);
        let end_s = if is_last { f64::INFINITY } else { phase.start_s + phase.duration_s };
        let evicted_by = |node: &NodeStats, time_s: f64| {
            let so_far = node.readings.iter().filter(|reading| reading.at_s <= time_s);
            so_far.filter_map(|reading| reading.evictions).max().unwrap_or(0)
        };
        let refused = phase.stats.failed > 0 && self.errors.contains_key("OOM");
        let nodes = self.nodes_where(|index| {
            let node = &self.nodes[index];
            let excused = if phase.stats.misses > 0 { 0 } else { evicted_by(node, phase.start_s) };
            let during =
                node.readings.iter().filter(|it| (phase.start_s..end_s).contains(&it.at_s));
            let mut shares = during.filter_map(|it| Some(it.memory? as f64 / it.maxmemory? as f64));
            evicted_by(node, end_s) > excused || refused && shares.any(|it| it >= FULL_MEMORY)
        });
        let evictions = nodes.iter().map(|node| evicted_by(&self.nodes[node.index], end_s));
        let evictions = Some(evictions.fold(0, u64::saturating_add));
        (!nodes.is_empty()).then_some(Bottleneck { kind: Resource::Memory, nodes, evictions })
    }

    /// Whether requests found no connection, and neither a node, a fault nor lag explains that.
    fn pool_was_short(&self, phase: &Phase) -> bool {
        let is_short = |interval: &Interval| {
            interval.stats.pool_timeouts > 0 && !self.faults.iter().any(|it| explains(it, interval))
        };
        let short = self.intervals_of(phase).filter(|interval| is_short(interval));
        let timeouts = short.map(|it| it.stats.pool_timeouts).fold(0, u64::saturating_add);
        is_many(timeouts, phase) && self.had_time(phase, is_short)
    }

    /// Whether the node with the most demand in each `strained` interval is known to have had time
    /// to spare. All that it did in the phase is set against that time alone, which errs towards no.
    fn had_time(&self, phase: &Phase, strained: impl Fn(&Interval) -> bool) -> bool {
        let busiest = |it: &Interval| (0..it.demand.len()).max_by_key(|&node| it.demand[node]);
        (0..self.nodes.len()).all(|node| {
            let own = |it: &&Interval| strained(it) && busiest(it) == Some(node);
            let seconds: f64 = self.intervals_of(phase).filter(own).map(|it| it.duration_s).sum();
            let is_spare = |resource| {
                let shares = self.utilization(phase, resource, node).into_iter();
                let busy = shares.map(|(it, share)| share.unwrap_or(1.0) * it.duration_s);
                busy.sum::<f64>() < SPARE * seconds
            };
            seconds == 0.0 || RATES.into_iter().all(is_spare)
        })
    }
}

/// Whether these timeouts are more than one request in a thousand, and not the generator's doing.
fn is_many(timeouts: u64, phase: &Phase) -> bool {
    timeouts > phase.stats.offered / 1000 && phase.stats.lagged <= timeouts / 2
}

/// Whether some request that was due in `interval` met `fault`, or its backlog. Under a fault that
/// stays and lets every node answer in time, as a network's delay does, the pool is too small.
fn explains(fault: &Fault, interval: &Interval) -> bool {
    let Interval { stats, demand, commands, .. } = interval;
    let is_stalled = stats.timed_out > stats.pool_timeouts
        || demand.iter().zip(commands).any(|(&asked, &sent)| asked > 0 && sent == 0);
    fault.start_s <= interval.last_answer_s()
        && fault.end_s.map_or(is_stalled, |end_s| interval.start_s <= end_s + AFTERMATH_S)
}

/// What filled in either of two rounds, with the larger count of evictions.
pub(super) fn union(mut ours: Vec<Bottleneck>, theirs: Vec<Bottleneck>) -> Vec<Bottleneck> {
    for mut other in theirs {
        match ours.iter_mut().find(|known| known.kind == other.kind) {
            Some(known) => {
                other.nodes.retain(|node| !known.nodes.contains(node));
                known.nodes.extend(other.nodes);
                known.evictions = known.evictions.max(other.evictions);
            }
            None => ours.push(other),
        }
    }
    ours.sort_by_key(|bottleneck| bottleneck.kind);
    ours
}

impl fmt::Display for Bottleneck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = match self.kind {
            Resource::Cpu => "CPU",
            Resource::Commands => "limit on commands",
            Resource::Link if self.nodes.len() > 1 => "links",
            Resource::Link => "link",
            Resource::Memory => "memory",
            Resource::OriginPool => return f.write_str("the origin's pool"),
            Resource::AppPool => return f.write_str("the apps' pool"),
            Resource::AppThreads => return f.write_str("the apps' threads"),
            Resource::ServiceCpu => return f.write_str("the service's own CPU"),
            Resource::Unknown => return f.write_str("something that this version does not know"),
        };
        let nodes = NodeName::list(&self.nodes);
        match self.nodes[..] {
            [NodeName { role: Role::Primary, .. }] => write!(f, "{nodes}'s {noun}")?,
            _ => write!(f, "the {noun} of {nodes}")?,
        }
        match self.evictions {
            Some(keys @ 1..) => write!(f, " ({} evicted)", counted(keys, "key")),
            _ => Ok(()),
        }
    }
}
