//! A look at a user's own server, before any load.

use std::time::Duration;

use redis::cmd;

use super::Stage;
use crate::app::subscribe_command;
use crate::client::{self, Command, Node, Op, Reply, Script, Subscription};
use crate::keyspace::{Key, Part, Place, SlotMap};
use crate::results::Warning;
use crate::scenario::{ByteSize, Invalidate, Kind, Purchase, Rebuild};
use crate::trial::footprint::Footprint;
use crate::trial::{Error, Refusal};

/// How many made-up names are tried in search of one for each shard.
const PROBE_NAMES: u32 = 10_000;

impl Stage<'_> {
    /// Logs in to every node that the trial uses.
    pub async fn reach_nodes(&self) -> Result<(), Error> {
        let replicas = self.plan.mitigation.replicas.is_some();
        for node in self.cluster.nodes().iter().filter(|node| node.was_primary || replicas) {
            self.cluster.connector().open(&node.address, false).await?;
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

    /// Refuses a prefix that has keys under it. Without SCAN, only the names in the plan are tried.
    pub async fn check_prefix(&self) -> Result<(), Error> {
        for primary in self.cluster.primaries() {
            let in_use = match scan_finds(&primary, &self.prefix).await {
                Err(error) if error.is_unsupported() => self.any_name_exists().await?,
                found => found?,
            };
            if in_use {
                return Err(Refusal::PrefixInUse {
                    address: primary.address.clone(),
                    prefix: self.prefix.clone(),
                }
                .into());
            }
        }
        Ok(())
    }

    /// Refuses keys that would not fit. Warns if the server will not say.
    pub async fn check_memory(&self, footprint: &Footprint) -> Result<Option<Warning>, Error> {
        for (primary, &needed) in self.cluster.primaries().iter().zip(&footprint.by_shard) {
            let info = match primary.info("memory").await {
                Err(error) if error.is_unsupported() => None,
                info => Some(info?),
            };
            let field = |name: &str| info.as_ref()?.get::<u64>(name).filter(|&bytes| bytes > 0);
            let Some((most, used)) =
                field("maxmemory").or(field("total_system_memory")).zip(field("used_memory"))
            else {
                return Ok(Some(Warning::Unseen {
                    commands: "INFO".into(),
                    what: "whether its keys fit in the free memory".into(),
                }));
            };
            let (needed, free) = (ByteSize(needed), ByteSize(most.saturating_sub(used)));
            if needed > free {
                return Err(
                    Refusal::WouldEvict { address: primary.address.clone(), needed, free }.into()
                );
            }
        }
        Ok(None)
    }

    /// Refuses connections that would lock the server's other clients out.
    pub async fn check_clients(&self, needed: u64) -> Result<(), Refusal> {
        for primary in self.cluster.primaries() {
            let Ok(info) = primary.info("clients").await else { continue };
            if let Some((most, connected)) =
                info.get::<u64>("maxclients").zip(info.get("connected_clients"))
                && let free = most.saturating_sub(connected)
                && needed >= free
            {
                let (trial, address) = (self.plan.mitigation.name.clone(), primary.address.clone());
                return Err(Refusal::TooManyClients { trial, address, needed, free });
            }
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

    async fn any_name_exists(&self) -> Result<bool, client::Error> {
        let keys =
            (0..self.keyspace().groups().len()).flat_map(|group| self.keyspace().keys(group));
        let places =
            keys.flat_map(|key| self.places(key).chain([key.at(Part::Lock)])).chain(self.probes());
        let mut exists = false;
        self.batch
            .query(places.map(|place| Op::Exists.on(place)), |_, reply| {
                exists |= reply != Reply::Integer(0)
            })
            .await?;
        Ok(exists)
    }

    /// For each group, a key that is none of the scenario's on each shard that the group reaches.
    fn probes(&self) -> Vec<Place> {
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
        let ops = [
            (true, read),
            (group.ttl.is_some(), Op::Expire(Duration::from_secs(60).into())),
            (group.kind == Kind::Counter, Op::Incr),
            (group.kind == Kind::Stock && naive, Op::Decr),
            (group.kind == Kind::Stock && !naive, Op::Run(Script::Take, 1)),
            (
                group.kind == Kind::Stock && (!naive || group.unpaid.is_some()),
                Op::Run(Script::GiveBack, 1),
            ),
            (group.write.is_some(), Op::Write),
            (group.kind == Kind::String && locks, Op::Run(Script::Unlock, 0)),
            (announces, Op::Announce),
        ];
        self.set_up(place)
            .chain(ops.into_iter().filter_map(|(used, op)| used.then_some(op.on(place))))
            .collect()
    }
}

async fn scan_finds(node: &Node, prefix: &str) -> Result<bool, client::Error> {
    let escape =
        |letter: char| r"\*?[]".contains(letter).then_some('\\').into_iter().chain([letter]);
    let pattern: String = prefix.chars().flat_map(escape).chain(['*']).collect();
    let mut cursor = 0;
    loop {
        let (next, names): (u64, Vec<Vec<u8>>) =
            node.ask(cmd("SCAN").arg((cursor, "MATCH", &pattern, "COUNT", 1000))).await?;
        if next == 0 || !names.is_empty() {
            return Ok(!names.is_empty());
        }
        cursor = next;
    }
}
