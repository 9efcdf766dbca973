//! Which keys a detector holds to be hot: now, for the apps, and over time, for its score.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashSet;

use super::lock;
use crate::keyspace::Key;
use crate::os::clock::Moment;

/// A change in how many hold `key` to be hot: apps with `scope: app`, else the one detector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flip {
    pub key: Key,
    /// From the start of the trial.
    pub at: Duration,
    pub holders: i32,
}

/// Flips within one millisecond are added up, so it does not grow with the number of apps.
#[derive(Default)]
pub struct Journal(Mutex<BTreeMap<(Key, Moment), i32>>);

impl Journal {
    pub fn record<'a>(&self, keys: impl IntoIterator<Item = &'a Key>, holders: i32) {
        let millis = (Moment::now() - Moment::ZERO).as_millis() as u64;
        let (at, mut flips) = (Moment::ZERO + Duration::from_millis(millis + 1), lock(&self.0));
        keys.into_iter().for_each(|&key| *flips.entry((key, at)).or_default() += holders);
    }

    pub fn flips(&self, start: Moment) -> Vec<Flip> {
        let flips = lock(&self.0);
        flips.iter().map(|(&(key, at), &holders)| Flip { key, at: at - start, holders }).collect()
    }
}

/// The hot keys that all apps are told of.
#[derive(Default)]
pub struct Board {
    edition: AtomicU64,
    keys: Mutex<Arc<HashSet<Key>>>,
}

impl Board {
    pub fn publish(&self, hot: impl IntoIterator<Item = Key>, journal: &Journal) {
        let (hot, mut keys) = (HashSet::from_iter(hot), lock(&self.keys));
        if hot != **keys {
            journal.record(hot.difference(&keys), 1);
            journal.record(keys.difference(&hot), -1);
            *keys = Arc::new(hot);
            self.edition.fetch_add(1, Ordering::Release);
        }
    }
}

/// One app's view of the board, which takes the lock only when that has changed.
#[derive(Default)]
pub struct View {
    edition: Cell<u64>,
    keys: RefCell<Arc<HashSet<Key>>>,
}

impl View {
    #[inline]
    pub fn is_hot(&self, board: &Board, key: Key) -> bool {
        let edition = board.edition.load(Ordering::Acquire);
        if self.edition.replace(edition) != edition {
            self.keys.replace(lock(&board.keys).clone());
        }
        self.keys.borrow().contains(&key)
    }
}
