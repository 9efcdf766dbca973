//! What a trial will take, estimated on the high side.

mod custom;
mod shard;
mod volume;

use foldhash::HashMap;
pub use shard::ShardFootprint;
use shard::Transfer;
use volume::{Volume, Volumes};

use super::refusal::Refusal;
use crate::client::{Command, Op};
use crate::scenario::{ActsOn, Group, Kind, NodeRef, Rebuild, TrialPlan, limits};
use crate::workload::Workload;
use crate::workload::keyspace::{Key, Keyspace, Part, RedisKey, SlotMap, preloaded_ids};

/// Redis's own bytes for each key with an expiry, and for each member of a big key.
const PER_KEY: f64 = 96.0;
const PER_MEMBER: f64 = 80.0;
/// hotshard's bytes for a connection, an entry of an L1 cache and a key in the ledger.
const PER_CONNECTION: f64 = 4096.0;
const PER_L1_ENTRY: f64 = 64.0;
const PER_WRITTEN_KEY: f64 = 200.0;
const SPARE_FILES: u64 = 64;
/// This many of a group's keys stand for all. They show if a hash tag keeps it on one shard.
const SAMPLES: u64 = 1024;

/// Under `read_only`: the size of the reply for some of the keys that are on the server.
pub type ReplySizes = HashMap<Key, u64>;

#[derive(Clone, Debug)]
pub struct Footprint {
    pub by_shard: Vec<ShardFootprint>,
    /// hotshard's own bytes.
    pub generator: u64,
    /// To each node, from the whole fleet.
    pub clients: u64,
    pub files: u64,
    /// By group: the rows that a real origin is given. Empty where there is none.
    pub origin_rows: Vec<u64>,
}

impl Footprint {
    pub fn new(
        plan: &TrialPlan,
        keyspace: &Keyspace,
        workload: &Workload,
        slots: &impl SlotMap,
        nodes: usize,
        replies: &ReplySizes,
    ) -> Self {
        let TrialPlan { scenario, mitigation, .. } = plan;
        let volumes = Volumes::new(scenario, keyspace, workload, nodes);
        let shards = slots.owners().last().map_or(0, |last| last + 1);
        let by_shard = vec![ShardFootprint::default(); shards];
        let mut servers = Servers { plan, keyspace, workload, slots, replies, by_shard };
        let mut reached = 0.0;
        let mut written = 0.0;
        let mut origin_rows = Vec::new();
        for (index, group) in keyspace.groups().enumerate() {
            let volume = volumes.of_group(index);
            servers.add_group(index, group, volume);
            reached += volume.requests.min(group.count as f64);
            written += volume.writes.min(group.count as f64);
            origin_rows.push(rows(keyspace, index, group, volume));
        }
        keyspace.hot_keys().for_each(|key| servers.add_hot(key, volumes.of_hot(key)));
        servers.add_big_keys();

        let apps = u64::from(scenario.apps.instances);
        let beside_pool: u32 = mitigation.needs().map(|needs| needs.connections).sum();
        let clients = apps * u64::from(scenario.apps.connections + beside_pool);
        let connections = clients * nodes as u64;
        let cached = mitigation.l1_cache.map_or(0.0, |cache| {
            (apps as f64 * reached.min(cache.entries.into())).min(volumes.requests())
        });
        let origin = scenario.real_origin();
        let origin_files = origin.map_or(0, |(origin, _)| origin.connections.into());
        Self {
            by_shard: servers.by_shard,
            generator: (connections as f64 * PER_CONNECTION
                + cached * PER_L1_ENTRY
                + written * PER_WRITTEN_KEY) as u64,
            clients,
            files: connections + origin_files + 4 * nodes as u64 + SPARE_FILES,
            origin_rows: origin.map_or_else(Vec::new, |_| origin_rows),
        }
    }

    /// The bytes of the lab's keys, with each replica's copy.
    pub fn lab(&self, plan: &TrialPlan) -> u64 {
        let cap = plan.scenario.redis.config.get("maxmemory").and_then(|bytes| bytes.parse().ok());
        let cap = cap.filter(|&cap| cap > 0.0).unwrap_or(f64::INFINITY);
        let copies = f64::from(1 + plan.scenario.lab_replicas(&plan.mitigation));
        (copies * self.by_shard.iter().map(|shard| shard.data.min(cap)).sum::<f64>()) as u64
    }

    /// Refuses more rows than a real origin is ever given.
    pub fn check_origin_rows(&self, plan: &TrialPlan) -> Result<(), Refusal> {
        let rows = self.origin_rows.iter().sum();
        if rows > limits::ORIGIN_ROWS {
            return Err(Refusal::TooManyRows { trial: plan.mitigation.name.clone(), rows });
        }
        Ok(())
    }
}

/// The bytes that one command of the preload adds.
pub fn loaded_by(command: Command, keyspace: &Keyspace) -> f64 {
    let key = command.redis_key.key;
    PER_KEY
        + match command.op {
            Op::Set(..) => allocated(keyspace.piece_size(key)),
            Op::Setup(index) => custom::stored_by(&keyspace.group(key).setup[usize::from(index)]),
            _ => 0.0,
        }
}

/// Adds up what the keys and their traffic take on each shard.
struct Servers<'a, S> {
    plan: &'a TrialPlan,
    keyspace: &'a Keyspace,
    workload: &'a Workload,
    slots: &'a S,
    replies: &'a ReplySizes,
    by_shard: Vec<ShardFootprint>,
}

impl<S: SlotMap> Servers<'_, S> {
    fn add_group(&mut self, index: usize, group: &Group, volume: Volume) {
        let Volume { requests, writes } = self.as_commands(group, volume);
        let keys = (preloaded_ids(group) as f64 + writes).min(group.count as f64);
        let sample: Vec<_> =
            (1..=group.count.min(SAMPLES)).map(|id| self.keyspace.key(index, id)).collect();
        let each = 1.0 / sample.len() as f64;
        let unsampled =
            1.0 - sample.iter().map(|&key| self.workload.share_in_group(key)).sum::<f64>();
        let growth = writes * custom::growth(group);
        let measured = self.replies.iter().filter(|(key, _)| key.group() == index && !key.is_hot());
        let mut bytes = measured.map(|(_, &bytes)| bytes as f64).fold(0.0, f64::max);
        let mut reaches = vec![false; self.by_shard.len()];
        for key in sample.into_iter().filter(|key| !key.is_hot()) {
            let grown = growth * (self.workload.share_in_group(key) + unsampled.max(0.0) * each);
            let shard = self.store(key.at(Part::Whole), keys * each, grown);
            reaches[shard] = true;
            bytes = bytes.max(self.transfer_size(key, grown));
        }
        for (shard, _) in self.by_shard.iter_mut().zip(reaches).filter(|&(_, reached)| reached) {
            shard.transfer(Transfer { bytes, commands: requests, writes });
        }
    }

    /// A write goes to every copy, so each of them grows.
    fn add_hot(&mut self, key: Key, volume: Volume) {
        let group = self.keyspace.group(key);
        let layout = self.keyspace.layout(key);
        let Volume { requests, writes } = self.as_commands(group, volume);
        let grown = writes * custom::growth(group);
        let measured = self.replies.get(&key).map_or(0.0, |&bytes| bytes as f64);
        let bytes = measured.max(self.transfer_size(key, grown));
        for redis_key in layout.redis_keys(key) {
            let shard = self.store(redis_key, 1.0, grown);
            self.by_shard[shard].transfer(Transfer { bytes, commands: requests, writes });
        }
    }

    /// Only the lab takes this fault, and there only the sum over the shards matters.
    fn add_big_keys(&mut self) {
        for needs in self.plan.scenario.fault_needs() {
            let is_everywhere = matches!(needs.acts_on, ActsOn::Servers(NodeRef::All, _));
            let shards = if is_everywhere { self.by_shard.len() } else { 1 };
            self.by_shard[0].data += PER_MEMBER * needs.set_members as f64 * shards as f64;
        }
    }

    /// Each try is a command, and in front of an origin any read may fill its key.
    fn as_commands(&self, group: &Group, volume: Volume) -> Volume {
        let scenario = &self.plan.scenario;
        let fills = scenario.origin.is_some() && group.kind == Kind::String;
        let tries = f64::from(scenario.apps.retry.attempts);
        let writes = if fills { volume.requests } else { volume.writes };
        Volume { requests: tries * volume.requests, writes: tries * writes }
    }

    /// Counts `keys` keys like the one at `redis_key`, that grow by `grown` in all. Returns their shard.
    fn store(&mut self, redis_key: RedisKey, keys: f64, grown: f64) -> usize {
        let shard = self.slots.shard_of(self.keyspace.slot(redis_key));
        if self.plan.scenario.redis.read_only {
            return shard;
        }
        let group = self.keyspace.group(redis_key.key);
        let value = match group.kind {
            Kind::String => allocated(self.keyspace.piece_size(redis_key.key)),
            Kind::Counter | Kind::Stock => 0.0,
            Kind::Custom => custom::first_size(group),
        };
        // A stock may have its sales beside it. A key's lock is gone again once the key is there.
        let locks =
            matches!(self.plan.mitigation.rebuild, Some(Rebuild::Mutex | Rebuild::LogicalExpiry));
        let names = if group.kind == Kind::Stock || locks { 2.0 } else { 1.0 };
        let name = PER_KEY + allocated(self.keyspace.name(redis_key).len() as u64);
        self.by_shard[shard].store(keys, names * name + value, value);
        self.by_shard[shard].data += grown;
        shard
    }

    /// The larger of a write and a reply.
    fn transfer_size(&self, key: Key, grown: f64) -> f64 {
        let group = self.keyspace.group(key);
        match group.kind {
            _ if self.plan.scenario.redis.read_only => 0.0,
            Kind::String if key.is_hot() => allocated(self.keyspace.piece_size(key)),
            Kind::String => allocated(group.size.max.as_u64()),
            Kind::Counter | Kind::Stock => 0.0,
            Kind::Custom => {
                let write = group.write.as_deref().map_or(0.0, custom::stored_by);
                custom::reply_size(group, grown).max(write)
            }
        }
    }
}

/// A row for each key that the trial could ask the origin for.
fn rows(keyspace: &Keyspace, index: usize, group: &Group, volume: Volume) -> u64 {
    if group.kind != Kind::String {
        return 0;
    }
    let hot = keyspace.hot_keys().filter(|key| key.group() == index).count() as u64;
    // A key with no row fails its query, so this leaves far more to chance than memory does.
    let reached = volume.requests + 5.0 * volume.requests.sqrt() + 10.0;
    group.count.min(reached as u64) + hot
}

/// A string of this length, with its header, in one of jemalloc's sizes: four to each doubling.
fn allocated(length: u64) -> f64 {
    let bytes = length + 10;
    bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(16)) as f64
}
