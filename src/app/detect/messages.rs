//! What passes between the apps and a detector with `scope: fleet`.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::workload::keyspace::{Key, Keyspace, Part};

/// A message lists keys, each as its name and a count of this size.
const COUNT_BYTES: usize = 8;

pub struct Messages {
    keyspace: Arc<Keyspace>,
    count: AtomicU64,
    bytes: AtomicU64,
}

impl Messages {
    pub fn new(keyspace: Arc<Keyspace>) -> Self {
        Self { keyspace, count: 0.into(), bytes: 0.into() }
    }

    /// Counts a message about `keys` for each of `recipients`.
    pub fn note(&self, keys: impl Iterator<Item = Key>, recipients: u32) {
        let size = |key: Key| self.keyspace.name(key.at(Part::Whole)).len() + COUNT_BYTES;
        let bytes = keys.map(size).sum::<usize>() as u64;
        self.count.fetch_add(recipients.into(), Relaxed);
        self.bytes.fetch_add(bytes * u64::from(recipients), Relaxed);
    }

    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }
}
