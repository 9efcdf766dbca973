//! Under `read_only`: how large the replies will be. Only the server knows its own values.

use std::cmp::Reverse;

use foldhash::HashSet;
use redis::{Value, cmd};

use crate::capture::probe::{self, Measure, Probe, wire_size};
use crate::client;
use crate::scenario::Kind;
use crate::target::Target;
use crate::target::footprint::ReplySizes;
use crate::workload::keyspace::{Key, Part};

/// Of each group, this many of the most popular keys are measured, and as many from all over.
const SAMPLES: u64 = 50_000;
/// They are asked for this many at a time, which keeps the server's buffers small.
const CHUNK: usize = 500;
/// Where a key's memory does not tell the size of its reply, this many of a group are read.
const READS: usize = 32;

impl Target<'_> {
    /// Reads no key that is known to be larger than `room`, and one key at a time.
    pub async fn reply_sizes(&self, room: f64) -> Result<ReplySizes, client::Error> {
        let mut sizes = ReplySizes::default();
        for (index, group) in self.keyspace().groups().enumerate() {
            let mut memory = Vec::new();
            for keys in self.sample(index, group.count).chunks(CHUNK) {
                memory.extend(self.memory_of(keys).await?);
                // A server that will not say is not asked again.
                if memory.iter().all(|(_, bytes)| bytes.is_none()) {
                    break;
                }
            }
            memory.sort_by_key(|&(key, bytes)| Reverse((key.is_hot(), bytes)));
            let mut reads = 0;
            for (key, bytes) in memory {
                // A command may read a small part of a large collection.
                let is_told = |&bytes: &u64| group.kind != Kind::Custom || bytes as f64 > room;
                if let Some(bytes) = bytes.filter(is_told) {
                    sizes.insert(key, bytes);
                } else if bytes != Some(0) && (key.is_hot() || reads < READS) {
                    reads += usize::from(!key.is_hot());
                    sizes.insert(key, self.read_alone(key).await?);
                }
            }
        }
        Ok(sizes)
    }

    /// Any start of it has both popular keys and others.
    fn sample(&self, group: usize, count: u64) -> Vec<Key> {
        let keyspace = self.keyspace();
        let mut keys: Vec<_> = keyspace.hot_keys().filter(|key| key.group() == group).collect();
        // Steps of the golden ratio cover a range evenly, however few are taken.
        let scattered =
            |step: u64| 1 + ((step as f64 * 0.618_033_988_7).fract() * count as f64) as u64;
        let ids = (1..=count.min(SAMPLES)).flat_map(|step| [step, scattered(step)]);
        keys.extend(ids.map(|id| keyspace.key(group, id)));
        let mut seen = HashSet::default();
        keys.retain(|&key| seen.insert(key));
        keys
    }

    /// Each key with its bytes, which are 0 if it is missing and absent if the server will not say.
    async fn memory_of(&self, keys: &[Key]) -> Result<Vec<(Key, Option<u64>)>, client::Error> {
        let name = |key: Key| self.keyspace().name(key.at(Part::Whole));
        let mut memory: Vec<_> = keys.iter().map(|&key| (key, None)).collect();
        for primary in self.cluster.primaries() {
            let is_own = |key: Key| self.cluster.owner(&name(key)).id == primary.id;
            let own: Vec<_> = memory.iter_mut().filter(|(key, _)| is_own(*key)).collect();
            let names: Vec<_> = own.iter().map(|(key, _)| name(*key)).collect();
            match Probe::new(primary).measure::<u64>(Measure::Memory, &names).await {
                Ok(sizes) => {
                    own.into_iter().zip(sizes).for_each(|(key, size)| key.1 = size.or(Some(0)))
                }
                Err(probe::Error::Redis(error)) if !error.is_unsupported() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(memory)
    }

    /// A read that the server refuses is for the trial to count.
    async fn read_alone(&self, key: Key) -> Result<u64, client::Error> {
        let name = self.keyspace().name(key.at(Part::Whole));
        let words = self.keyspace().group(key).read.as_deref();
        let mut read = cmd(words.map_or("GET", |words| &words[0]));
        read.arg(&name).arg(words.map(|words| &words[2..]));
        match self.cluster.owner(&name).ask::<Value>(&read).await {
            Ok(reply) => Ok(wire_size(&reply) as u64),
            Err(client::Error::Refused { .. }) => Ok(0),
            Err(error) => Err(error),
        }
    }
}
