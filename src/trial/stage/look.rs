//! A look at a user's own server, before any load.

use std::time::Duration;

use futures_util::future::try_join_all;
use redis::cmd;

use super::{Budget, Stage};
use crate::app::subscribe_command;
use crate::client::{self, Command, Op, Script, Subscription};
use crate::keyspace::{Key, Part, Place, SlotMap};
use crate::scenario::{Action, Invalidate, Kind, Purchase, Rebuild};
use crate::trial::footprint::ReplySizes;
use crate::trial::{Error, Refusal};

/// The connections that a node must still take once the apps have theirs.
const OTHER_CLIENTS: usize = 8;
/// How many made-up names are tried in search of one for each shard.
pub(super) const PROBE_NAMES: u32 = 10_000;

impl Stage<'_> {
    /// Logs in to every node that the trial uses.
    pub async fn reach_nodes(&self) -> Result<(), Error> {
        let replicas = self.plan.mitigation.replicas.is_some();
        let replica_reads = replicas && self.cluster.topology().is_cluster();
        for node in self.cluster.nodes().iter().filter(|node| self.uses(node)) {
            self.cluster.connector().open(&node.address, replica_reads).await?;
            // It tells when the replicas have the keys.
            if replicas && node.was_primary && self.is_guest() {
                node.ask::<()>(&cmd("ROLE")).await?;
            }
        }
        match self
            .cluster
            .topology()
            .shards
            .iter()
            .position(|shard| replicas && shard.replicas.is_empty())
        {
            Some(shard) => Err(Refusal::NoReplica {
                trial: self.plan.mitigation.name.clone(),
                shard: shard + 1,
            }
            .into()),
            None => Ok(()),
        }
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
    /// still lets others in.
    pub async fn check_others_can_connect(&self, budget: &Budget) -> Result<(), client::Error> {
        for node in budget.with_unknown_clients() {
            let others = (0..OTHER_CLIENTS).map(|_| node.connector().open(&node.address, false));
            try_join_all(others).await?;
        }
        Ok(())
    }

    /// Tries each command of the trial on a spare key, on each shard.
    pub async fn check_permissions(&self) -> Result<(), Error> {
        let probes = self.probes();
        let tried =
            self.batch.send(probes.iter().flat_map(|&place| self.trial_commands(place))).await;
        let removed = self
            .batch
            .send(probes.iter().filter(|_| self.is_guest()).map(|&place| Op::Unlink.on(place)))
            .await;
        tried.and(removed)?;
        let how = self.plan.mitigation.l1_cache.map_or(Invalidate::Ttl, |cache| cache.invalidate);
        if let Some(command) = subscribe_command(how, self.keyspace()) {
            Subscription::open(&self.batch.router, 0, &command).await?;
        }
        Ok(())
    }

    /// For each group, a key that is none of the scenario's on each shard that the group reaches.
    pub(super) fn probes(&self) -> Vec<Place> {
        let (keyspace, topology) = (self.keyspace(), self.cluster.topology());
        let on_shard = |group, shard| {
            let mut places =
                (0..PROBE_NAMES).map(|number| Key::absent(group, number).at(Part::Whole));
            places.find(|&place| topology.shard_of(keyspace.slot(place)) == shard)
        };
        let pairs = (0..keyspace.groups().len())
            .flat_map(|group| topology.owners().into_iter().map(move |shard| (group, shard)));
        pairs.filter_map(|(group, shard)| on_shard(group, shard)).collect()
    }

    fn trial_commands(&self, place: Place) -> Vec<Command> {
        let (group, mitigation) = (self.keyspace().group(place.key), &self.plan.mitigation);
        let read = if group.kind == Kind::Custom { Op::Read } else { Op::Get };
        if !self.is_guest() {
            return vec![read.on(place)];
        }
        let naive = mitigation.purchase == Purchase::Naive;
        let locks = matches!(mitigation.rebuild, Some(Rebuild::Mutex | Rebuild::LogicalExpiry));
        let announces =
            mitigation.l1_cache.is_some_and(|cache| cache.invalidate == Invalidate::Pubsub);
        let quota = matches!(mitigation.purchase, Purchase::LocalQuota { .. });
        let expires = match group.kind {
            Kind::String => group.ttl.is_some(),
            Kind::Stock => naive || quota,
            Kind::Counter | Kind::Custom => true,
        };
        let ends_stamps = mitigation.rebuild == Some(Rebuild::LogicalExpiry)
            && self.plan.scenario.faults.iter().any(|it| matches!(it.action, Action::Expire(_)));
        let ops = [
            (true, read),
            (expires, Op::Expire(Duration::from_secs(60).into())),
            (group.kind == Kind::Counter, Op::Incr),
            (group.kind == Kind::Stock && naive, Op::Decr),
            (group.kind == Kind::Stock && !naive, Op::Run(Script::Take, 1)),
            (
                group.kind == Kind::Stock && (!naive || group.unpaid.is_some()),
                Op::Run(Script::GiveBack, 1),
            ),
            (group.write.is_some(), Op::Write),
            (group.kind == Kind::String && locks, Op::Run(Script::Unlock, 0)),
            (group.kind == Kind::String && ends_stamps, Op::ExpireStamp),
            (announces, Op::Announce),
        ];
        self.set_up(place)
            .chain(ops.into_iter().filter_map(|(used, op)| used.then_some(op.on(place))))
            .collect()
    }
}
