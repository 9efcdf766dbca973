//! How often each key was requested, in bounded memory.
//!
//! Every key is counted until the table is full. From then on it keeps the most requested keys, and
//! a sample of the others that is chosen by hash, so that a sampled key is counted from its first
//! request and stands for a known number of others.

use std::collections::HashMap;

use fastbloom::BloomFilter;
use foldhash::fast;

const CAPACITY: usize = 400_000;
/// What a pruning keeps of each kind.
const KEPT: usize = CAPACITY / 4;
/// The keys in the Bloom filter, at 16 bits each: few enough to stay in the CPU's cache.
const FILTER_KEYS: usize = 1 << 18;
/// Only this much of a name is kept.
pub const NAME_LENGTH: usize = 200;

#[derive(Clone, Default)]
pub struct Counts {
    pub name: Box<[u8]>,
    pub requests: u64,
    pub writes: u64,
    /// The writes that were part of a long run of nothing but writes.
    pub in_bulk: u32,
    /// Of the last value seen; 0 if none was.
    pub size: u32,
    /// The timeline's notes, kept here to save it a lookup per request.
    pub recent: super::timeline::Recent,
}

/// A key that stands for `weight` keys like it.
pub struct Key {
    pub hash: u64,
    pub weight: f64,
    pub counts: Counts,
}

impl Key {
    /// The requests for all the keys that it stands for.
    pub fn traffic(&self) -> f64 {
        self.weight * self.counts.requests as f64
    }
}

pub struct Census {
    keys: HashMap<u64, Counts, fast::FixedState>,
    /// The sample is the keys whose hash starts with this many zero bits.
    zeros: u32,
    /// The most requests that a key had when it was pruned.
    forgotten: u64,
    /// Keys outside the sample that were turned away lately. Most never come again, and counting
    /// each of those would take the larger part of an import's time.
    doorkeeper: BloomFilter,
    filter_inserts: usize,
}

impl Census {
    pub fn new() -> Self {
        let doorkeeper = BloomFilter::with_num_bits(16 * FILTER_KEYS).seed(&0).hashes(2);
        Self { keys: HashMap::default(), zeros: 0, forgotten: 0, doorkeeper, filter_inserts: 0 }
    }

    /// `None` if the key is not worth counting yet.
    pub fn counts_of(&mut self, hash: u64, name: &[u8]) -> Option<&mut Counts> {
        if hash.leading_zeros() < self.zeros && !self.keys.contains_key(&hash) && !self.admits(hash)
        {
            return None;
        }
        if self.keys.len() == CAPACITY {
            self.prune();
        }
        let kept = &name[..name.len().min(NAME_LENGTH)];
        let new = || Counts { name: kept.into(), ..Counts::default() };
        Some(self.keys.entry(hash).or_insert_with(new))
    }

    fn admits(&mut self, hash: u64) -> bool {
        self.filter_inserts += 1;
        if self.filter_inserts.is_multiple_of(FILTER_KEYS) {
            self.doorkeeper.clear();
        }
        self.doorkeeper.insert_hash(hash)
    }

    fn prune(&mut self) {
        while self.keys.keys().filter(|hash| hash.leading_zeros() >= self.zeros).count() > KEPT {
            self.zeros += 1;
        }
        let mut requests: Vec<_> = self.keys.values().map(|counts| counts.requests).collect();
        let cut = *requests.select_nth_unstable(CAPACITY - KEPT).1;
        self.keys
            .retain(|hash, counts| counts.requests > cut || hash.leading_zeros() >= self.zeros);
        self.forgotten = self.forgotten.max(cut);
    }

    /// Whether every key is still counted.
    pub fn is_exact(&self) -> bool {
        self.zeros == 0
    }

    /// In the order of their names.
    pub fn into_keys(self) -> Vec<Key> {
        // Far above what was ever pruned, a key is all but sure to be here with its true count.
        let sure = 32 * self.forgotten;
        let weighted = |(hash, counts): (u64, Counts)| {
            let weight = if counts.requests > sure {
                1.0
            } else if hash.leading_zeros() >= self.zeros {
                2_f64.powi(self.zeros as i32)
            } else {
                return None;
            };
            Some(Key { hash, weight, counts })
        };
        let mut keys: Vec<_> = self.keys.into_iter().filter_map(weighted).collect();
        keys.sort_unstable_by(|a, b| (&a.counts.name, a.hash).cmp(&(&b.counts.name, b.hash)));
        keys
    }
}
