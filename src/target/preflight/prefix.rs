//! Makes sure that a prefix of the user's choice has none of the user's keys under it.

use std::sync::Arc;

use crate::base::Address;
use crate::capture::probe::{self, Probe, Walk};
use crate::client::{self, Hidden, Node, Op, Reply};
use crate::target::refusal::Refusal;
use crate::target::{Error, Target};
use crate::workload::keyspace::Part;

/// The most keys that are looked for one by one.
const MOST_NAMES: u64 = 10_000_000;

/// How much of a prefix was found to be free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checked {
    /// All of it, by SCAN.
    Whole,
    /// Only the names that this trial uses.
    Names,
}

impl Target<'_> {
    pub async fn check_prefix(&self) -> Result<Checked, Error> {
        let in_use = |address: &Address| {
            Err(Refusal::PrefixInUse { address: address.clone(), prefix: self.prefix.clone() }
                .into())
        };
        // A proxy's SCAN may cover just one of its servers.
        let mut scanned = self.cluster.hidden() != Some(Hidden::BehindProxy);
        for primary in self.cluster.primaries() {
            match scan_finds(primary.clone(), &self.prefix).await {
                Ok(true) => return in_use(&primary.address),
                Ok(false) => {}
                Err(probe::Error::Redis(error)) if !error.is_unsupported() => {
                    return Err(error.into());
                }
                Err(_) => scanned = false,
            }
        }
        if scanned {
            return Ok(Checked::Whole);
        }
        let names = self.keyspace().groups().map(|group| group.count).sum();
        if names > MOST_NAMES {
            return Err(Refusal::PrefixUnchecked { names, most: MOST_NAMES }.into());
        }
        match self.find_name().await? {
            Some(address) => in_use(&address),
            None => Ok(Checked::Names),
        }
    }

    /// A node that has one of the trial's names.
    async fn find_name(&self) -> Result<Option<Address>, client::Error> {
        let keys =
            (0..self.keyspace().groups().len()).flat_map(|group| self.keyspace().keys(group));
        let redis_keys = keys
            .flat_map(|key| self.redis_keys(key).chain([key.at(Part::Lock)]))
            .chain(self.probes());
        let mut found = None;
        let read = |command: client::Command, reply| {
            if reply != Reply::Integer(0) {
                found = Some(self.batch.primary(command.redis_key));
            }
        };
        self.batch.query(redis_keys.map(|redis_key| Op::Exists.on(redis_key)), read).await?;
        Ok(found.map(|node| self.cluster.node(node).address.clone()))
    }
}

async fn scan_finds(node: Arc<Node>, prefix: &str) -> Result<bool, probe::Error> {
    let probe = Probe::new(node);
    let mut walk = Walk::under_prefix(&probe, prefix);
    while let Some(names) = walk.next().await? {
        if !names.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}
