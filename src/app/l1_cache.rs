//! `l1_cache`: each app keeps what it has read, for a TTL.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::detect::DetectorHandle;
use super::ttl_cache::{FillToken, Lookup, TtlCache};
use crate::base::runtime::CachedInstant;
use crate::scenario::{self, Admit, Kind};
use crate::workload::keyspace::{Key, Keyspace};

/// Its times count from the start of the trial, so that it can be filled before that is fixed.
pub(super) struct L1Cache {
    pub settings: scenario::L1Cache,
    pub entries: RefCell<TtlCache>,
    /// The most that its values have come to.
    pub peak_bytes: Cell<u64>,
}

impl L1Cache {
    pub fn new(settings: scenario::L1Cache) -> Self {
        Self { settings, entries: TtlCache::new(settings.entries).into(), peak_bytes: 0.into() }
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
    pub fn fill(&self, key: Key, token: FillToken, version: u64, bytes: u32, time: Duration) {
        let entries = &mut *self.entries.borrow_mut();
        entries.fill(key, token, version, bytes, CachedInstant::ZERO + time + self.settings.ttl);
        self.peak_bytes.update(|peak| peak.max(entries.bytes()));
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
                self.fill(key, token, 0, stated_size(keyspace, key), Duration::ZERO);
            }
        }
    }
}

/// The size that the scenario gives a read of `key`, for a value that did not come from Redis.
pub(super) fn stated_size(keyspace: &Keyspace, key: Key) -> u32 {
    match keyspace.group(key).kind {
        Kind::String | Kind::Custom => {
            keyspace.piece_size(key) as u32 * u32::from(keyspace.layout(key).parts_read)
        }
        Kind::Counter | Kind::Stock => size_of::<i64>() as u32,
    }
}
