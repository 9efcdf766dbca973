//! A bounded cache of versions that expire, for `l1_cache` and `edge_cache`.

use std::num::NonZeroU64;

use quick_cache::unsync::Cache;
use quick_cache::{Lifecycle, UnitWeighter};

use crate::base::runtime::CachedInstant;
use crate::workload::keyspace::Key;

pub(super) struct TtlCache {
    entries: Cache<Key, CacheEntry, UnitWeighter, foldhash::fast::FixedState, Evictions>,
    last_token: NonZeroU64,
    bytes: u64,
}

struct CacheEntry {
    token: FillToken,
    version: u64,
    /// Zero until the entry is first filled.
    expires: CachedInstant,
    bytes: u32,
}

/// Adds up the bytes that an insertion evicts.
struct Evictions;

impl Lifecycle<Key, CacheEntry> for Evictions {
    type RequestState = u64;

    #[inline]
    fn on_evict(&self, evicted: &mut u64, _: Key, entry: CacheEntry) {
        *evicted += u64::from(entry.bytes);
    }
}

/// Issued before a fetch. An invalidation can overtake the reply that it cancels, so the fetch may
/// fill the entry only if the entry still has this token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FillToken(NonZeroU64);

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Lookup {
    Hit(u64),
    Miss(FillToken),
}

impl TtlCache {
    pub fn new(capacity: u32) -> Self {
        let hasher = Default::default();
        Self {
            entries: Cache::with(capacity.into(), UnitWeighter, hasher, Evictions),
            last_token: NonZeroU64::MIN,
            bytes: 0,
        }
    }

    #[inline]
    pub fn look_up(&mut self, key: Key, now: CachedInstant) -> Lookup {
        match self.entries.get(&key) {
            Some(entry) if now < entry.expires => Lookup::Hit(entry.version),
            Some(entry) => Lookup::Miss(entry.token),
            None => {
                self.last_token = self.last_token.saturating_add(1);
                let token = FillToken(self.last_token);
                let entry =
                    CacheEntry { token, version: 0, expires: CachedInstant::ZERO, bytes: 0 };
                let mut evicted = 0;
                self.entries.insert_with_lifecycle(key, entry, &mut evicted);
                self.bytes -= evicted;
                Lookup::Miss(token)
            }
        }
    }

    /// Whether a look-up would hit. It does not count as a use of the entry.
    pub fn holds(&self, key: Key, now: CachedInstant) -> bool {
        self.entries.peek(&key).is_some_and(|entry| now < entry.expires)
    }

    /// Stores `version`, unless the key has been removed since `token` was issued.
    #[inline]
    pub fn fill(
        &mut self,
        key: Key,
        token: FillToken,
        version: u64,
        bytes: u32,
        expires: CachedInstant,
    ) {
        if let Some(mut entry) = self.entries.peek_mut(&key).filter(|entry| entry.token == token) {
            self.bytes = self.bytes - u64::from(entry.bytes) + u64::from(bytes);
            *entry = CacheEntry { token, version, expires, bytes };
        }
    }

    pub fn remove(&mut self, key: Key) {
        self.bytes -= self.entries.remove(&key).map_or(0, |(_, entry)| entry.bytes.into());
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.bytes = 0;
    }

    /// The size of its values. An expired one stays until it is replaced or evicted.
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Duration;

    use super::*;
    use crate::workload::keyspace::tests::planned;
    use crate::workload::{Next, Schedule, Workload};

    #[test]
    fn a_reply_that_an_invalidation_overtook_is_not_kept() {
        let mut entries = TtlCache::new(10);
        let key = Key::absent(0, 1);
        let Lookup::Miss(overtaken) = entries.look_up(key, CachedInstant::ZERO) else {
            panic!("the cache is empty")
        };
        entries.remove(key);
        let Lookup::Miss(fresh) = entries.look_up(key, CachedInstant::ZERO) else {
            panic!("it was removed")
        };
        entries.fill(key, fresh, 2, 0, CachedInstant::NEVER);
        entries.fill(key, overtaken, 1, 0, CachedInstant::NEVER);
        assert_eq!(entries.look_up(key, CachedInstant::ZERO), Lookup::Hit(2));
    }

    #[test]
    fn its_bytes_follow_fills_evictions_and_removals() {
        let mut cache = TtlCache::new(20);
        for step in 0..5000 {
            let key = Key::absent(0, step * step % 97);
            if let Lookup::Miss(token) = cache.look_up(key, CachedInstant::NEVER) {
                cache.fill(key, token, 0, step, CachedInstant::NEVER);
            }
            match step {
                2500 => cache.clear(),
                _ if step % 7 == 0 => cache.remove(key),
                _ => {}
            }
            let held = cache.entries.iter().map(|(_, entry)| u64::from(entry.bytes));
            assert_eq!(cache.bytes(), held.sum::<u64>());
        }
    }

    #[test]
    fn hit_ratios_match_the_theory_for_one_app_and_for_many() {
        for (apps, ratio) in [(1, 0.752), (10, 0.521), (100, 0.291)] {
            let (trial, keyspace) = planned(&format!(
                "{{apps: {{instances: {apps}}}, keys: {{pattern: 'k:$id', count: 10000, zipf: 0.99}},
                   phases: [{{duration: 3s, rate: 10k}}, {{duration: 10s, rate: 10k}}]}}"
            ));
            let workload = Arc::new(Workload::new(&trial.scenario, Arc::new(keyspace), None));
            let mut schedule = Schedule::new(workload, &(0..apps).collect::<Vec<_>>(), 1);
            let mut caches: Vec<_> = (0..apps).map(|_| TtlCache::new(20_000)).collect();
            let mut time = Duration::ZERO;
            let mut hits = 0;
            loop {
                match schedule.next(time) {
                    Next::Due(request) => {
                        match caches[request.app].look_up(request.key, CachedInstant::ZERO + time) {
                            Lookup::Hit(_) => hits += request.phase,
                            Lookup::Miss(token) => caches[request.app].fill(
                                request.key,
                                token,
                                0,
                                0,
                                CachedInstant::ZERO + time + Duration::from_secs(1),
                            ),
                        }
                    }
                    Next::Wait(until) => time = until,
                    _ => break,
                }
            }
            assert!((hits as f64 / 100_000.0 - ratio).abs() < 0.01, "{apps} apps: {hits}");
        }
    }
}
