//! Makes sure that a prefix of the user's choice has none of the user's keys under it.

use redis::cmd;

use super::Stage;
use crate::client::{self, Hidden, Node, Op, Reply};
use crate::keyspace::Part;
use crate::scenario::Address;
use crate::trial::{Error, Refusal};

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

impl Stage<'_> {
    pub async fn check_prefix(&self) -> Result<Checked, Error> {
        let in_use = |address: &Address| {
            Err(Refusal::PrefixInUse { address: address.clone(), prefix: self.prefix.clone() }
                .into())
        };
        // A proxy's SCAN may cover just one of its servers.
        let mut scanned = self.cluster.hidden() != Some(Hidden::BehindProxy);
        for primary in self.cluster.primaries() {
            match scan_finds(&primary, &self.prefix).await {
                Ok(true) => return in_use(&primary.address),
                Ok(false) => {}
                Err(error) if error.is_unsupported() => scanned = false,
                Err(error) => return Err(error.into()),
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
        let places =
            keys.flat_map(|key| self.places(key).chain([key.at(Part::Lock)])).chain(self.probes());
        let mut found = None;
        let read = |command: client::Command, reply| {
            if reply != Reply::Integer(0) {
                found = Some(self.batch.router.primary(command.place));
            }
        };
        self.batch.query(places.map(|place| Op::Exists.on(place)), read).await?;
        Ok(found.map(|node| self.cluster.node(node).address.clone()))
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
