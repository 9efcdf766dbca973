//! `rate_limit`: token buckets, implemented as GCRA. Each app enforces its share of the limit.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use foldhash::HashMap;

use super::Timings;
use crate::base::runtime::{CachedInstant, clock};
use crate::base::units::{Rate, capped_time};
use crate::scenario;
use crate::workload::keyspace::Key;

/// The default burst is this much of the rate.
const BURST: Duration = Duration::from_millis(20);

/// A bucket is stored as the time when it will be full again: GCRA's theoretical arrival time.
pub(super) struct RateLimit {
    per_key: Option<Gcra>,
    total: Option<Gcra>,
    max_wait: Duration,
    keys_full: RefCell<HashMap<Key, CachedInstant>>,
    total_full: Cell<CachedInstant>,
}

#[derive(Clone, Copy)]
struct Gcra {
    /// The emission interval: the time per token.
    interval: Duration,
    /// The time for the rest of a burst. A bucket always holds at least one token.
    tolerance: Duration,
}

impl RateLimit {
    pub fn new(settings: scenario::RateLimit, apps: u32, capacity: Option<f64>) -> Self {
        let gcra = |rate: Rate| {
            let interval = capped_time(f64::from(apps) / rate.per_second(capacity));
            let burst = settings.burst.map_or(BURST, |burst| interval * burst / apps);
            Gcra { interval, tolerance: burst.saturating_sub(interval) }
        };
        let per_key = settings.per_key.map(gcra);
        let total = settings.total.map(gcra);
        Self {
            per_key,
            total,
            max_wait: settings.max_wait,
            keys_full: RefCell::default(),
            total_full: Cell::default(),
        }
    }

    /// Takes a token from each bucket and returns the wait for them, unless that is too long.
    #[inline]
    fn reserve(&self, key: Key, now: CachedInstant) -> Option<Duration> {
        let mut keys_full = self.keys_full.borrow_mut();
        if keys_full.len() == keys_full.capacity() {
            // A full bucket is the same as none. The spare capacity keeps these sweeps rare.
            keys_full.retain(|_, full| *full > now);
            let kept = keys_full.len();
            keys_full.reserve(kept.max(64));
        }
        let key_full =
            self.per_key.map(|gcra| (gcra, Cell::from_mut(keys_full.entry(key).or_default())));
        let buckets = [key_full, self.total.map(|gcra| (gcra, &self.total_full))];
        let waits =
            buckets.iter().flatten().map(|(gcra, full)| full.get() - (now + gcra.tolerance));
        let wait = waits.max().filter(|&wait| wait <= self.max_wait)?;
        for (gcra, full) in buckets.into_iter().flatten() {
            full.set(full.get().max(now) + gcra.interval);
        }
        Some(wait)
    }

    /// Waits for the request's turn. False if it is shed.
    #[inline(always)]
    pub async fn admits(&self, key: Key, timings: &mut Timings) -> bool {
        let Some(wait) = self.reserve(key, CachedInstant::recent()) else { return false };
        if !wait.is_zero() {
            timings.limiter += wait.into();
            clock::sleep(wait).await;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// One app's part of limits that four apps share.
    fn limit(
        per_key: Option<f64>,
        total: Option<f64>,
        burst: u32,
        max_wait: Duration,
    ) -> RateLimit {
        let per_key = per_key.map(Rate::PerSecond);
        let total = total.map(Rate::PerSecond);
        RateLimit::new(
            scenario::RateLimit { per_key, total, burst: Some(burst), max_wait },
            4,
            None,
        )
    }

    /// Offers one request a millisecond for a second.
    fn admitted(limit: &RateLimit, key: impl Fn(u32) -> u32) -> usize {
        (0..1000)
            .filter_map(|tick| {
                limit.reserve(Key::absent(0, key(tick)), CachedInstant::ZERO + MS * tick)
            })
            .count()
    }

    #[test]
    fn an_app_admits_its_part_of_the_burst_and_of_the_rate() {
        assert_eq!(admitted(&limit(Some(400.0), None, 40, Duration::ZERO), |_| 1), 10 + 99);
    }

    #[test]
    fn keys_have_their_own_buckets_and_share_the_total() {
        assert_eq!(admitted(&limit(Some(400.0), None, 4, Duration::ZERO), |tick| tick), 1000);
        assert_eq!(admitted(&limit(Some(400.0), Some(800.0), 4, Duration::ZERO), |tick| tick), 200);
    }

    #[test]
    fn a_request_waits_its_turn_up_to_max_wait() {
        let limit = limit(Some(400.0), None, 4, MS * 25);
        let waits = [(); 4].map(|()| limit.reserve(Key::absent(0, 1), CachedInstant::ZERO));
        assert_eq!(waits, [Some(Duration::ZERO), Some(MS * 10), Some(MS * 20), None]);
    }
}
