//! What each node did during a trial.

use serde::{Deserialize, Serialize};

use super::{Trial, Warning};
use crate::base::distinct;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeStats {
    pub address: String,
    /// From 1.
    pub shard: u32,
    /// At the start of the trial.
    pub role: Role,
    /// Commands routed to it, sent or not.
    pub demand: u64,
    /// Commands sent.
    pub commands: u64,
    /// Both ways.
    pub bytes: u64,
    /// Those that the apps opened to it.
    #[serde(default)]
    pub connections: u64,
    /// Null if it did not answer INFO.
    #[serde(default)]
    pub usage: Option<Usage>,
    /// The first is from the start of the first phase.
    #[serde(default)]
    pub readings: Vec<Reading>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Primary,
    Replica,
}

/// A node's own totals, which take in warm-ups and its other clients. Null where it did not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub cpu_s: Option<f64>,
    /// What `limits.cpu` offered it.
    pub cpu_allowed_s: Option<f64>,
    /// The most bytes in use at any reading.
    pub peak_memory: Option<u64>,
    /// The lowest that it had; null for no limit.
    pub maxmemory: Option<u64>,
    pub evictions: Option<u64>,
    /// Part of `evictions`: before the first phase.
    pub preload_evictions: Option<u64>,
    /// Connections opened.
    pub connections: Option<u64>,
    pub bytes_in: Option<u64>,
    pub bytes_out: Option<u64>,
}

/// A node's own figures at one moment. Counts run from the start of the first phase, across
/// restarts, and `evictions` from before the preload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub at_s: f64,
    pub cpu_s: Option<f64>,
    pub cpu_allowed_s: Option<f64>,
    pub memory: Option<u64>,
    pub maxmemory: Option<u64>,
    pub evictions: Option<u64>,
    pub connections: Option<u64>,
    pub bytes_in: Option<u64>,
    pub bytes_out: Option<u64>,
}

/// One of a trial's nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeName {
    /// Into the trial's `nodes`.
    pub index: usize,
    pub shard: u32,
    pub role: Role,
}

impl NodeStats {
    pub fn evictions(&self) -> u64 {
        self.usage.and_then(|usage| usage.evictions).unwrap_or(0)
    }

    /// Adds another round. Readings belong to one round, so the sum has none.
    pub(super) fn add(&mut self, other: &Self) {
        self.demand += other.demand;
        self.commands += other.commands;
        self.bytes += other.bytes;
        self.connections += other.connections;
        self.usage = either(self.usage, other.usage, Usage::plus);
        self.readings.clear();
    }
}

impl Usage {
    pub fn of(readings: &[Reading]) -> Option<Self> {
        let (first, later) = readings.split_first()?;
        let last = later.last().copied().unwrap_or_default();
        Some(Self {
            cpu_s: last.cpu_s,
            cpu_allowed_s: last.cpu_allowed_s,
            peak_memory: readings.iter().filter_map(|reading| reading.memory).max(),
            maxmemory: readings.iter().filter_map(|reading| reading.maxmemory).min(),
            evictions: readings.iter().filter_map(|reading| reading.evictions).max(),
            preload_evictions: first.evictions,
            connections: last.connections,
            bytes_in: last.bytes_in,
            bytes_out: last.bytes_out,
        })
    }

    fn plus(self, other: Self) -> Self {
        let count = |ours, theirs| either(ours, theirs, u64::saturating_add);
        let time = |ours, theirs| either(ours, theirs, |a: f64, b| a + b);
        Self {
            cpu_s: time(self.cpu_s, other.cpu_s),
            cpu_allowed_s: time(self.cpu_allowed_s, other.cpu_allowed_s),
            peak_memory: self.peak_memory.max(other.peak_memory),
            maxmemory: either(self.maxmemory, other.maxmemory, u64::min),
            evictions: count(self.evictions, other.evictions),
            preload_evictions: count(self.preload_evictions, other.preload_evictions),
            connections: count(self.connections, other.connections),
            bytes_in: count(self.bytes_in, other.bytes_in),
            bytes_out: count(self.bytes_out, other.bytes_out),
        }
    }
}

/// Both joined, or the one that is known.
pub(super) fn either<T>(a: Option<T>, b: Option<T>, join: impl Fn(T, T) -> T) -> Option<T> {
    a.into_iter().chain(b).reduce(join)
}

impl NodeName {
    /// A few words for any number of nodes: `shard 1`, `shards 1 and 3`, `a replica of shard 2`.
    pub fn list(nodes: &[Self]) -> String {
        let mut shards = distinct(nodes.iter().map(|node| node.shard), PartialEq::eq);
        shards.sort_unstable();
        let all = |role| nodes.iter().all(|node| node.role == role);
        let noun = if all(Role::Replica) { "replicas" } else { "nodes" };
        match (&shards[..], nodes.len(), all(Role::Primary)) {
            ([shard], _, true) => format!("shard {shard}"),
            ([a, b], _, true) => format!("shards {a} and {b}"),
            ([a, b, c], _, true) => format!("shards {a}, {b} and {c}"),
            (_, _, true) => format!("{} shards", shards.len()),
            ([shard], 1, false) => format!("a replica of shard {shard}"),
            ([shard], count, false) => format!("{count} {noun} of shard {shard}"),
            (_, count, false) => format!("{count} {noun}"),
        }
    }
}

impl Trial {
    /// The keys that all nodes evicted, from before the preload to the end.
    pub fn evictions(&self) -> u64 {
        self.nodes.iter().map(NodeStats::evictions).fold(0, u64::saturating_add)
    }

    /// The nodes whose index is `chosen`.
    pub(super) fn nodes_where(&self, chosen: impl Fn(usize) -> bool) -> Vec<NodeName> {
        let nodes = self.nodes.iter().enumerate().filter(|&(index, _)| chosen(index));
        nodes.map(|(index, node)| NodeName { index, shard: node.shard, role: node.role }).collect()
    }

    pub(super) fn eviction_warning(&self) -> Option<Warning> {
        let nodes = self.nodes_where(|index| self.nodes[index].evictions() > 0);
        let preload = self.nodes.iter().filter_map(|node| node.usage?.preload_evictions);
        let in_preload = preload.fold(0, u64::saturating_add);
        (!nodes.is_empty()).then(|| Warning::Evictions {
            keys: self.evictions(),
            in_preload,
            nodes,
        })
    }
}
