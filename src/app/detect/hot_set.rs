//! Which keys a detector flags as hot: now, for the apps, and over time, for its score.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use foldhash::HashSet;

use crate::base::runtime::CachedInstant;
use crate::workload::keyspace::Key;

/// A change in how many flag `key` as hot: apps with `scope: app`, else the one detector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    pub key: Key,
    /// From the start of the trial.
    pub at: Duration,
    pub holders: i32,
}

/// Changes within one millisecond are added up, so it does not grow with the number of apps.
#[derive(Default)]
pub struct ChangeLog(Mutex<BTreeMap<(Key, CachedInstant), i32>>);

impl ChangeLog {
    pub fn record<'a>(&self, keys: impl IntoIterator<Item = &'a Key>, holders: i32) {
        let millis = (CachedInstant::now() - CachedInstant::ZERO).as_millis() as u64;
        let at = CachedInstant::ZERO + Duration::from_millis(millis + 1);
        let mut changes = lock(&self.0);
        keys.into_iter().for_each(|&key| *changes.entry((key, at)).or_default() += holders);
    }

    pub fn changes(&self, start: CachedInstant) -> Vec<Change> {
        let changes = lock(&self.0);
        changes
            .iter()
            .map(|(&(key, at), &holders)| Change { key, at: at - start, holders })
            .collect()
    }
}

/// The hot keys, shared by all apps.
#[derive(Default)]
pub struct HotSet {
    version: AtomicU64,
    keys: Mutex<Arc<HashSet<Key>>>,
}

impl HotSet {
    pub fn publish(&self, hot: impl IntoIterator<Item = Key>, change_log: &ChangeLog) {
        let hot = HashSet::from_iter(hot);
        let mut keys = lock(&self.keys);
        if hot != **keys {
            change_log.record(hot.difference(&keys), 1);
            change_log.record(keys.difference(&hot), -1);
            *keys = Arc::new(hot);
            self.version.fetch_add(1, Ordering::Release);
        }
    }
}

/// One app's copy of the [`HotSet`]. It takes the lock only when the set has changed.
#[derive(Default)]
pub struct HotSetCache {
    version: Cell<u64>,
    keys: RefCell<Arc<HashSet<Key>>>,
}

impl HotSetCache {
    #[inline]
    pub fn is_hot(&self, hot_set: &HotSet, key: Key) -> bool {
        let version = hot_set.version.load(Ordering::Acquire);
        if self.version.replace(version) != version {
            self.keys.replace(lock(&hot_set.keys).clone());
        }
        self.keys.borrow().contains(&key)
    }
}

pub(super) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("no detector panics while it holds a lock")
}
