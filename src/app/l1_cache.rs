//! `l1_cache`: each app keeps what it has read, for a TTL.

use std::cell::RefCell;
use std::time::Duration;

use super::App;
use super::shelf::{Lookup, Mark, Shelf};
use crate::detect::Lookout;
use crate::keyspace::{Key, Keyspace};
use crate::os::clock::Moment;
use crate::scenario::{self, Admit};

/// Its times count from the start of the trial, so that it can be filled before that is fixed.
pub(super) struct L1Cache {
    pub settings: scenario::L1Cache,
    pub shelf: RefCell<Shelf>,
}

impl L1Cache {
    pub fn new(settings: scenario::L1Cache) -> Self {
        Self { settings, shelf: Shelf::new(settings.entries).into() }
    }

    #[inline]
    pub fn admits(&self, key: Key, lookout: &Lookout) -> bool {
        self.settings.admit == Admit::All || lookout.is_hot(key)
    }

    #[inline]
    pub fn look_up(&self, key: Key, time: Duration) -> Lookup {
        self.shelf.borrow_mut().look_up(key, Moment::ZERO + time)
    }

    #[inline]
    pub fn fill(&self, key: Key, mark: Mark, version: u64, time: Duration) {
        self.shelf.borrow_mut().fill(key, mark, version, Moment::ZERO + time + self.settings.ttl);
    }

    pub fn bytes(&self, keyspace: &Keyspace) -> u64 {
        let read = |key| keyspace.piece_size(key) * u64::from(keyspace.layout(key).parts_read);
        self.shelf.borrow().keys().map(read).sum()
    }
}

impl App {
    /// With `prewarm`, fills L1 with the most popular preloaded keys, as of the trial's start.
    pub(super) fn prewarm(&self) {
        let Some(cache) = self.l1_cache.as_ref().filter(|cache| cache.settings.prewarm) else {
            return;
        };
        let (keyspace, groups) = (self.keyspace(), self.keyspace().groups().len());
        let per_group = (cache.settings.entries as usize).div_ceil(groups);
        let keys = (0..groups).flat_map(|group| keyspace.preloaded(group).take(per_group));
        for key in keys.filter(|&key| cache.admits(key, &self.lookout)) {
            if let Lookup::Miss(mark) = cache.look_up(key, Duration::ZERO) {
                cache.fill(key, mark, 0, Duration::ZERO);
            }
        }
    }
}
