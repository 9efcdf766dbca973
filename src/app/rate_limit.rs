//! `rate_limit`: token buckets, implemented as GCRA. Each app enforces its share of the limit.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use foldhash::HashMap;

use super::{AppThread, Timings};
use crate::base::runtime::{CachedInstant, clock};
use crate::base::units::{Rate, capped_time};
use crate::scenario;
use crate::workload::keyspace::Key;

/// The default burst is this much of the rate, if that is more than the least. A longer one would
/// let a spike fill a node's queue.
const BURST: Duration = Duration::from_millis(20);

/// A bucket is stored as the time when it will be full again: GCRA's theoretical arrival time.
/// Times count from when the gates switch on.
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
    /// The part of app `number`, of limits that are in force for `time`.
    pub fn new(
        settings: scenario::RateLimit,
        number: u32,
        apps: u32,
        capacity: Option<f64>,
        time: Duration,
    ) -> Self {
        let gcra = |rate: Rate| {
            let interval = capped_time(f64::from(apps) / rate.per_second(capacity));
            let burst = match settings.burst {
                Some(burst) => interval * burst / apps,
                None => BURST.max(interval * scenario::RateLimit::LEAST_BURST),
            };
            Gcra { interval, tolerance: burst.saturating_sub(interval) }
        };
        let per_key = settings.per_key.map(gcra);
        let total = settings.total.map(gcra);
        // Full buckets would hold more than the whole trial's limit. So they start empty, and the
        // apps earn their tokens in turn.
        let is_scarce = |rate: &Rate| {
            settings.burst.is_none()
                && scenario::RateLimit::is_scarce(rate.per_second(capacity), apps, time)
        };
        let turn = (f64::from(number) + 0.5) / f64::from(apps);
        let until_full = settings
            .total
            .filter(is_scarce)
            .map(gcra)
            .map_or(Duration::ZERO, |gcra| gcra.tolerance + gcra.interval.mul_f64(turn));
        Self {
            per_key,
            total,
            max_wait: settings.max_wait,
            keys_full: RefCell::default(),
            total_full: Cell::new(CachedInstant::ZERO + until_full),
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
    pub async fn admits(&self, key: Key, thread: &AppThread, timings: &mut Timings) -> bool {
        let now = CachedInstant::ZERO + (CachedInstant::recent() - thread.gates_from.get());
        let Some(wait) = self.reserve(key, now) else { return false };
        if !wait.is_zero() {
            timings.limiter += wait.into();
            clock::sleep(wait).await;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::workload::keyspace::tests::planned;
    use crate::workload::{Next, Schedule, Workload};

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
            0,
            4,
            None,
            MS * 1000,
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

    /// What a fleet is offered and admits of Poisson arrivals for one key, in three seconds.
    fn fleet(limit: &str, apps: u32, load: u32) -> (f64, f64) {
        let (trial, keyspace) = planned(&format!(
            "{{apps: {{instances: {apps}}}, keys: {{pattern: k}},
               phases: [{{duration: 3s, rate: {load}}}], mitigations: [rate_limit: {{{limit}}}]}}"
        ));
        let settings = trial.mitigation.rate_limit.unwrap();
        let limits: Vec<_> =
            (0..apps).map(|app| RateLimit::new(settings, app, apps, None, MS * 3000)).collect();
        let workload = Arc::new(Workload::new(&trial.scenario, Arc::new(keyspace), None));
        let mut schedule = Schedule::new(workload, &(0..apps).collect::<Vec<_>>(), 1);
        let mut time = Duration::ZERO;
        let mut offered = 0.0;
        let mut admitted = 0.0;
        loop {
            match schedule.next(time) {
                Next::Due(request) => {
                    let turn = limits[request.app].reserve(request.key, CachedInstant::ZERO + time);
                    offered += 1.0;
                    admitted += f64::from(turn.is_some());
                }
                Next::Wait(until) => time = until,
                _ => return (offered, admitted),
            }
        }
    }

    #[test]
    fn by_default_a_load_within_the_limit_is_admitted() {
        for kind in ["per_key", "total"] {
            for (limit, apps, load, share) in [
                (200, 8, 200, 0.95),
                (400, 8, 200, 0.999),
                (1000, 100, 200, 0.999),
                (4000, 500, 2000, 0.999),
                (40_000, 8, 20_000, 0.999),
            ] {
                let (offered, admitted) = fleet(&format!("{kind}: {limit}"), apps, load);
                assert!(admitted >= offered * share, "{kind} {limit}: {admitted} of {offered}");
            }
        }
    }

    #[test]
    fn by_default_an_overload_is_held_to_the_limit() {
        for (kind, limit) in [("per_key", 800), ("per_key", 6000), ("total", 1), ("total", 20)] {
            let (_, admitted) = fleet(&format!("{kind}: {limit}"), 8, 20_000);
            assert!((admitted / f64::from(limit * 3) - 1.0).abs() < 0.05, "{limit}: {admitted}");
        }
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
