//! Whether a user's own server lets hotshard do all that a trial needs.

use futures_util::future::try_join_all;

use crate::app::{self, subscribe_command};
use crate::client::{self, Command, Op, Subscription};
use crate::scenario::{Connect, Invalidate, Kind, Rebuild};
use crate::target::footprint::ReplySizes;
use crate::target::refusal::Refusal;
use crate::target::{Budget, Error, PROBE_NAMES, Target};
use crate::workload::keyspace::{Key, Part, RedisKey, SlotMap};

/// The connections that a node must still take once the apps have theirs.
const OTHER_CLIENTS: usize = 8;

impl Target<'_> {
    /// Logs in to every node that the trial uses.
    pub async fn reach_nodes(&self) -> Result<(), Error> {
        let replicas = self.cluster.reads_replicas();
        for node in self.cluster.nodes_in_use() {
            self.cluster.connector().open(&node.address, self.cluster.needs_readonly()).await?;
            // It tells when the replicas have the keys.
            if replicas && self.writes_to_users_server() {
                node.role().await?;
            }
        }
        let shards = &self.cluster.topology().shards;
        if replicas && let Some(index) = shards.iter().position(|shard| shard.replicas.is_empty()) {
            let trial = self.plan.mitigation.name.clone();
            return Err(Refusal::NoReplica { trial, shard: index + 1 }.into());
        }
        Ok(())
    }

    /// Refuses a trial that the server has no room for. Returns what may be added to it.
    pub async fn check_room(&self, capacity: Option<f64>) -> Result<Budget, Error> {
        let budget = Budget::open(self).await?;
        let replies = match self.plan.scenario.redis.read_only {
            true => self.reply_sizes(budget.least()).await?,
            false => ReplySizes::default(),
        };
        budget.admit(self, &self.footprint(capacity, &replies))?;
        Ok(budget)
    }

    /// Once the apps are connected: makes sure that a node which does not tell its `maxclients`
    /// still lets others in, beside the connections that the apps have yet to open.
    pub async fn check_others_can_connect(&self, budget: &Budget) -> Result<(), client::Error> {
        let apps = &self.plan.scenario.apps;
        let to_come =
            if apps.connect == Connect::Eager { 0 } else { apps.instances * apps.connections };
        for node in budget.with_unknown_clients() {
            let others = (0..OTHER_CLIENTS + to_come as usize)
                .map(|_| node.connector().open(&node.address, false));
            try_join_all(others).await?;
        }
        Ok(())
    }

    /// Tries each command of the trial on a spare key, on each shard.
    pub async fn check_permissions(&self) -> Result<(), Error> {
        let probes = self.probes();
        let commands = probes.iter().flat_map(|&redis_key| self.trial_commands(redis_key));
        let tried = self.batch.send(commands).await;
        let written = probes.iter().filter(|_| self.writes_to_users_server());
        let removed = self.batch.send(written.map(|&redis_key| Op::Unlink.on(redis_key))).await;
        tried.and(removed)?;
        let how = self.plan.mitigation.l1_cache.map_or(Invalidate::Ttl, |cache| cache.invalidate);
        if let Some(command) = subscribe_command(how, self.keyspace()) {
            Subscription::open(&self.batch.router, 0, &command).await?;
        }
        Ok(())
    }

    /// For each group, a key that is none of the scenario's on each shard that the group reaches.
    pub(super) fn probes(&self) -> Vec<RedisKey> {
        let keyspace = self.keyspace();
        let topology = self.cluster.topology();
        let on_shard = |group, shard| {
            let mut redis_keys =
                (0..PROBE_NAMES).map(|number| Key::absent(group, number).at(Part::Whole));
            redis_keys.find(|&redis_key| topology.shard_of(keyspace.slot(redis_key)) == shard)
        };
        let pairs = (0..keyspace.groups().len())
            .flat_map(|group| topology.owners().into_iter().map(move |shard| (group, shard)));
        pairs.filter_map(|(group, shard)| on_shard(group, shard)).collect()
    }

    fn trial_commands(&self, redis_key: RedisKey) -> Vec<Command> {
        let group = self.keyspace().group(redis_key.key);
        let ops = app::commands(self.plan, group).into_iter().map(|op| op.on(redis_key));
        let set_up = self.set_up(redis_key).filter(|_| self.writes_to_users_server());
        let logical = self.plan.mitigation.rebuild == Some(Rebuild::LogicalExpiry);
        let ends_stamps = logical
            && group.kind == Kind::String
            && self.plan.scenario.expirations().next().is_some();
        set_up.chain(ops).chain(ends_stamps.then_some(Op::ExpireStamp.on(redis_key))).collect()
    }
}
