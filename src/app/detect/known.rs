//! `known`: the scenario's hot keys, flagged from the start and for the whole trial.

use std::time::Duration;

use super::Change;
use crate::workload::keyspace::{Key, Keyspace};

#[inline]
pub fn is_hot(key: Key) -> bool {
    key.is_hot()
}

pub fn changes(keyspace: &Keyspace) -> Vec<Change> {
    let mut keys: Vec<_> = keyspace.hot_keys().collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| Change { key, at: Duration::ZERO, holders: 1 }).collect()
}
