//! `l1_cache`: each app keeps what it has read, for a TTL.

use std::cell::RefCell;
use std::time::Duration;

use super::detect::DetectorHandle;
use super::ttl_cache::{FillToken, Lookup, TtlCache};
use crate::base::runtime::CachedInstant;
use crate::scenario::{self, Admit};
use crate::workload::keyspace::{Key, Keyspace};

/// Its times count from the start of the trial, so that it can be filled before that is fixed.
pub(super) struct L1Cache {
    pub settings: scenario::L1Cache,
    pub entries: RefCell<TtlCache>,
}

impl L1Cache {
    pub fn new(settings: scenario::L1Cache) -> Self {
        Self { settings, entries: TtlCache::new(settings.entries).into() }
    }

    #[inline]
    pub fn admits(&self, key: Key, detector: &DetectorHandle) -> bool {
        self.settings.admit == Admit::All || detector.is_hot(key)
    }

    #[inline]
    pub fn look_up(&self, key: Key, time: Duration) -> Lookup {
        self.entries.borrow_mut().look_up(key, CachedInstant::ZERO + time)
    }

    pub fn holds(&self, key: Key, time: Duration) -> bool {
        self.entries.borrow().holds(key, CachedInstant::ZERO + time)
    }

    #[inline]
    pub fn fill(&self, key: Key, token: FillToken, version: u64, time: Duration) {
        self.entries.borrow_mut().fill(
            key,
            token,
            version,
            CachedInstant::ZERO + time + self.settings.ttl,
        );
    }

    pub fn bytes(&self, keyspace: &Keyspace) -> u64 {
        let read = |key| keyspace.piece_size(key) * u64::from(keyspace.layout(key).parts_read);
        self.entries.borrow().keys().map(read).sum()
    }

    /// With `prewarm`, loads the most popular preloaded keys, as of the trial's start.
    pub fn prewarm(&self, keyspace: &Keyspace, detector: &DetectorHandle) {
        let groups = keyspace.groups().len();
        let per_group = if self.settings.prewarm {
            (self.settings.entries as usize).div_ceil(groups)
        } else {
            0
        };
        let keys = (0..groups).flat_map(|group| keyspace.preloaded(group).take(per_group));
        for key in keys.filter(|&key| self.admits(key, detector)) {
            if let Lookup::Miss(token) = self.look_up(key, Duration::ZERO) {
                self.fill(key, token, 0, Duration::ZERO);
            }
        }
    }
}
