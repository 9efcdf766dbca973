//! The busiest keys.

use std::cmp::Reverse;

use crate::results::TopKey;
use crate::workload::keyspace::{Id, Key, Keyspace, Part, SlotMap};

/// Ids are in order of popularity, so the busiest keys are among a group's first, or are hot. That
/// lets them be counted exactly, with no sketch on the request path.
const CANDIDATES: usize = 256;
const TOP_KEYS: usize = 10;

#[derive(Clone, Debug)]
pub struct TopKeys {
    /// By group, then by id from 1. The last counter takes all higher ids, which avoids a branch
    /// that the CPU could not predict.
    plain: Vec<[u64; CANDIDATES + 1]>,
    hot: Vec<u64>,
}

impl TopKeys {
    pub fn new(keyspace: &Keyspace) -> Self {
        let plain = vec![[0; CANDIDATES + 1]; keyspace.groups().len()];
        Self { plain, hot: vec![0; keyspace.hot_keys().count()] }
    }

    #[inline]
    pub fn count(&mut self, key: Key, requests: u64) {
        match key.id() {
            Id::Plain(id) => self.plain[key.group()][(id as usize - 1).min(CANDIDATES)] += requests,
            Id::Hot(index) => self.hot[index] += requests,
            Id::Absent(_) => {}
        }
    }

    pub fn add(&mut self, other: &Self) {
        let ours = self.plain.iter_mut().flatten().chain(&mut self.hot);
        ours.zip(other.plain.iter().flatten().chain(&other.hot))
            .for_each(|(ours, theirs)| *ours += theirs);
    }

    pub fn list(&self, keyspace: &Keyspace, slots: &impl SlotMap) -> Vec<TopKey> {
        let plain = self.plain.iter().enumerate().flat_map(|(group, counts)| {
            counts[..CANDIDATES]
                .iter()
                .zip(1..)
                .map(move |(&requests, id)| (keyspace.key(group, id), requests))
        });
        let mut keys: Vec<_> =
            keyspace.hot_keys().zip(self.hot.iter().copied()).chain(plain).collect();
        keys.retain(|&(_, requests)| requests > 0);
        keys.sort_by_key(|&(_, requests)| Reverse(requests));
        let top_key = |(key, requests): (Key, u64)| TopKey {
            key: keyspace.label(key),
            requests,
            share: 0.0,
            shard: slots.shard_of(keyspace.slot(key.at(Part::Whole))) as u32 + 1,
        };
        keys.into_iter().take(TOP_KEYS).map(top_key).collect()
    }
}
