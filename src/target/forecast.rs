//! What a trial will do, worked out without connecting to anything.

use std::sync::Arc;

use super::footprint::{Footprint, ReplySizes};
use crate::scenario::TrialPlan;
use crate::workload::Workload;
use crate::workload::keyspace::{EvenShards, Key, Keyspace, Part, SlotMap};

/// Stands in for a 1x that has not been measured. Shares hardly depend on it.
const USUAL_CAPACITY: f64 = 20_000.0;
/// The keys that are placed one by one. The rest are too many and too small to fall unevenly.
const KEYS_PLACED: usize = 5000;

pub struct Forecast {
    pub keyspace: Arc<Keyspace>,
    pub workload: Workload,
    pub footprint: Footprint,
    pub nodes: usize,
    shards: EvenShards,
}

impl Forecast {
    /// For the lab's shards; a user's own server is taken for one shard.
    pub fn new(plan: &TrialPlan) -> Self {
        let shards = EvenShards(plan.scenario.redis.shards as usize);
        let keyspace = Arc::new(Keyspace::new(&plan.scenario, &plan.mitigation, "", &shards));
        let capacity = plan.scenario.redis.capacity.unwrap_or(USUAL_CAPACITY);
        let workload = Workload::new(&plan.scenario, keyspace.clone(), Some(capacity));
        let nodes = shards.0 * (1 + plan.scenario.lab_replicas(&plan.mitigation) as usize);
        let footprint =
            Footprint::new(plan, &keyspace, &workload, &shards, nodes, &ReplySizes::default());
        Self { keyspace, workload, footprint, nodes, shards }
    }

    /// From 0, with no layout applied.
    pub fn shard_of(&self, key: Key) -> usize {
        self.shards.shard_of(self.keyspace.slot(key.at(Part::Whole)))
    }

    /// The share of a phase's requests for each shard, with no mitigation.
    pub fn shard_shares(&self, phase: usize) -> Vec<f64> {
        let mut shares = vec![0.0; self.shards.0];
        let top = self.workload.expected_top(phase, KEYS_PLACED);
        top.iter().for_each(|&(key, share)| shares[self.shard_of(key)] += share);
        let rest = 1.0 - shares.iter().sum::<f64>();
        // The rest fall as the least popular of the keys placed do, which allows for hash tags.
        let tail = &top[top.len() / 2..];
        tail.iter().for_each(|&(key, _)| shares[self.shard_of(key)] += rest / tail.len() as f64);
        shares
    }
}
