//! What a trial will take, estimated on the high side.

use crate::keyspace::{Keyspace, Part, SlotMap, preloaded_ids};
use crate::scenario::{Action, Group, Invalidate, Kind, NodeRef, Phase, TrialPlan};
use crate::workload::Workload;

/// Redis's own bytes for each key, and the most that its allocator rounds a value up by.
const PER_KEY: f64 = 96.0;
const ROUNDING: f64 = 1.25;
/// Redis's bytes for each member of a big key.
const PER_MEMBER: f64 = 80.0;
/// hotshard's bytes for a connection, an entry of an L1 cache and a key in the ledger.
const PER_CONNECTION: f64 = 4096.0;
const PER_L1_ENTRY: f64 = 64.0;
const PER_WRITTEN_KEY: f64 = 200.0;
/// More requests a second than `rate: max` will get from a node.
const FLAT_OUT: f64 = 3e6;
const SPARE_FILES: u64 = 64;

#[derive(Clone, Debug)]
pub struct Footprint {
    /// The bytes of hotshard's keys on each node of each shard.
    pub by_shard: Vec<u64>,
    /// hotshard's own bytes.
    pub generator: u64,
    /// To each node, from the whole fleet.
    pub clients: u64,
    pub files: u64,
}

impl Footprint {
    pub fn new(
        plan: &TrialPlan,
        keyspace: &Keyspace,
        workload: &Workload,
        slots: &impl SlotMap,
        nodes: usize,
    ) -> Self {
        let TrialPlan { scenario, mitigation, .. } = plan;
        let requests_of = |(index, phase): (usize, &Phase)| {
            workload
                .expected_requests(index)
                .unwrap_or(FLAT_OUT * nodes as f64 * phase.duration.as_secs_f64())
        };
        let requests: f64 = scenario.phases.iter().enumerate().map(requests_of).sum();
        let reached = |group: &Group, share: f64| (group.count as f64).min(requests * share);

        let owners = slots.owners();
        let mut by_shard = vec![0.0; owners.last().map_or(0, |last| last + 1)];
        for (index, group) in keyspace.groups().enumerate() {
            let filled = scenario.origin.is_some() && group.kind == Kind::String;
            let made = reached(group, if filled { 1.0 } else { group.writes.fraction() });
            let keys = (preloaded_ids(group) as f64 + made).min(group.count as f64);
            let sample = |id| keyspace.key(index, id).at(Part::Whole);
            let name = keyspace.name(sample(group.count)).len() as f64;
            let bytes = keys * (PER_KEY + name + ROUNDING * value_size(group));
            // What writes append may all go to the busiest key.
            let busiest = keyspace
                .hot_keys()
                .find(|key| key.group() == index)
                .map_or(sample(1), |key| key.at(Part::Whole));
            by_shard[slots.shard_of(keyspace.slot(busiest))] +=
                ROUNDING * requests * group.writes.fraction() * growth(group);
            // A sample of names shows if a hash tag keeps the group on one shard.
            let samples = group.count.min(1024);
            for id in 1..=samples {
                by_shard[slots.shard_of(keyspace.slot(sample(id)))] += bytes / samples as f64;
            }
        }
        for key in keyspace.hot_keys() {
            for place in keyspace.layout(key).places(key) {
                by_shard[slots.shard_of(keyspace.slot(place))] +=
                    PER_KEY + ROUNDING * keyspace.piece_size(key) as f64;
            }
        }
        for fault in &scenario.faults {
            if let Action::DeleteBigKey { node, elements, .. } = fault.action {
                // Only the lab takes this fault, and there only the sum over the shards matters.
                let shards = if node == NodeRef::All { owners.len() } else { 1 };
                by_shard[0] += PER_MEMBER * elements as f64 * shards as f64;
            }
        }

        let apps = f64::from(scenario.apps.instances);
        let feeds = mitigation.l1_cache.is_some_and(|cache| cache.invalidate != Invalidate::Ttl);
        let connections =
            apps * nodes as f64 * f64::from(scenario.apps.connections + u32::from(feeds));
        let keys: f64 = keyspace.groups().map(|group| reached(group, 1.0)).sum();
        let cached = mitigation
            .l1_cache
            .map_or(0.0, |cache| (apps * keys.min(cache.entries.into())).min(requests));
        let written: f64 =
            keyspace.groups().map(|group| reached(group, group.writes.fraction())).sum();
        let origin = scenario
            .origin
            .as_ref()
            .filter(|origin| origin.url.is_some())
            .map_or(0, |origin| origin.connections);
        Self {
            by_shard: by_shard.into_iter().map(|bytes| bytes as u64).collect(),
            generator: (connections * PER_CONNECTION
                + cached * PER_L1_ENTRY
                + written * PER_WRITTEN_KEY) as u64,
            clients: connections as u64 / nodes as u64,
            files: connections as u64 + u64::from(origin) + 4 * nodes as u64 + SPARE_FILES,
        }
    }

    /// The bytes of the lab's keys, with each replica's copy.
    pub fn lab(&self, plan: &TrialPlan) -> u64 {
        let cap = plan.scenario.redis.config.get("maxmemory").and_then(|bytes| bytes.parse().ok());
        let cap = cap.filter(|&cap| cap > 0).unwrap_or(u64::MAX);
        self.by_shard
            .iter()
            .map(|&bytes| bytes.min(cap))
            .sum::<u64>()
            .saturating_mul(u64::from(1 + plan.scenario.lab_replicas(&plan.mitigation)))
    }
}

fn value_size(group: &Group) -> f64 {
    match group.kind {
        Kind::String => (group.size.min.as_u64() + group.size.max.as_u64()) as f64 / 2.0,
        Kind::Counter | Kind::Stock => 0.0,
        Kind::Custom => group.setup.iter().chain(&group.write).map(|words| stored_by(words)).sum(),
    }
}

/// The bytes that each write adds, for the commands that add to a key every time.
fn growth(group: &Group) -> f64 {
    const APPENDING: [&str; 7] =
        ["APPEND", "LINSERT", "LPUSH", "LPUSHX", "RPUSH", "RPUSHX", "XADD"];
    let appends = |words: &&Vec<String>| APPENDING.contains(&words[0].to_uppercase().as_str());
    group.write.iter().filter(appends).map(|words| stored_by(words)).sum()
}

/// A command's words, and the padding up to the offset of one that takes an offset.
fn stored_by(words: &[String]) -> f64 {
    let offsets = words[2..].iter().filter_map(|word| word.trim_start_matches('#').parse().ok());
    let padding = match words[0].to_uppercase().as_str() {
        "SETRANGE" => offsets.take(1).sum(),
        "SETBIT" => offsets.take(1).sum::<f64>() / 8.0,
        "BITFIELD" => offsets.fold(0.0, f64::max) * 8.0,
        _ => 0.0,
    };
    padding + words[2..].iter().map(|word| word.len() + 32).sum::<usize>() as f64
}
