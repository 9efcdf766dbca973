//! `edge_cache`: one cache in front of all apps, as a CDN is. No write reaches it.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::ttl_cache::{Lookup, TtlCache};
use super::{Found, Source};
use crate::base::runtime::CachedInstant;
use crate::scenario;
use crate::workload::keyspace::Key;

const ENTRIES: u32 = 1_000_000;

pub(super) struct EdgeCache {
    ttl: Duration,
    entries: Mutex<TtlCache>,
}

impl EdgeCache {
    pub fn new(settings: scenario::EdgeCache) -> Self {
        Self { ttl: settings.ttl, entries: TtlCache::new(ENTRIES).into() }
    }

    pub fn get(&self, key: Key) -> Option<Found> {
        match self.entries().look_up(key, CachedInstant::recent()) {
            Lookup::Hit(version) => Some(Found { version: Some(version), source: Source::Edge }),
            Lookup::Miss(_) => None,
        }
    }

    pub fn fill(&self, key: Key, found: Found) {
        let mut entries = self.entries();
        let now = CachedInstant::recent();
        if let (Lookup::Miss(token), Some(version)) = (entries.look_up(key, now), found.version) {
            entries.fill(key, token, version, 0, now + self.ttl);
        }
    }

    fn entries(&self) -> MutexGuard<'_, TtlCache> {
        self.entries.lock().expect("nothing panics while it holds the cache")
    }
}
