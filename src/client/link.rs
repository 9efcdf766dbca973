//! The modelled link to one node, shared by all workers: its limits and its faults.
//!
//! A limit or a delay holds each reply back until it is due. The command keeps its slot on the
//! connection meanwhile, so the real server also sees no more than the limit.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::base::runtime::{CachedInstant, clock};
use crate::scenario::Limits;

/// How much unused time a link saves up, so that a late timer costs it no throughput.
const BURST: Duration = Duration::from_millis(2);
/// How often a cut link is polled.
const POLL_INTERVAL: Duration = Duration::from_millis(2);

#[derive(Debug)]
pub struct Link {
    limits: Limits,
    /// Lets a link with no limit or delay skip the lock.
    shaped: AtomicBool,
    cuts: AtomicU32,
    shape: Mutex<Shape>,
}

#[derive(Debug)]
struct Shape {
    /// GCRA's theoretical arrival time for each limit. It may run [`BURST`] ahead without a wait.
    ops_free: CachedInstant,
    bytes_free: CachedInstant,
    delays: Vec<Delay>,
    random: Xoshiro256PlusPlus,
}

/// `by`, give or take up to `jitter`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delay {
    pub by: Duration,
    pub jitter: Duration,
}

impl Link {
    pub(super) fn new(limits: Limits) -> Self {
        let shape = Shape {
            ops_free: CachedInstant::ZERO,
            bytes_free: CachedInstant::ZERO,
            delays: Vec::new(),
            random: SeedableRng::seed_from_u64(0),
        };
        let shaped = limits.ops.is_some() || limits.bandwidth.is_some();
        Self { limits, shaped: shaped.into(), cuts: 0.into(), shape: shape.into() }
    }

    /// Blocks traffic both ways, until every cut has had its [`Self::mend`].
    pub fn cut(&self) {
        self.cuts.fetch_add(1, Relaxed);
    }

    pub fn mend(&self) {
        self.cuts.fetch_sub(1, Relaxed);
    }

    /// Adds to every round trip.
    pub fn add_delay(&self, delay: Delay) {
        self.shape().delays.push(delay);
        self.shaped.store(true, Relaxed);
    }

    pub fn remove_delay(&self, delay: Delay) {
        let delays = &mut self.shape().delays;
        if let Some(index) = delays.iter().position(|&added| added == delay) {
            delays.remove(index);
        }
    }

    #[inline]
    pub(super) fn is_cut(&self) -> bool {
        self.cuts.load(Relaxed) > 0
    }

    pub(super) async fn wait_until_up(&self) {
        while self.is_cut() {
            clock::sleep(POLL_INTERVAL).await;
        }
    }

    /// Charges the traffic to the limits, and returns when it arrives.
    #[inline]
    pub(super) fn cross(&self, now: CachedInstant, commands: u32, bytes: u64) -> CachedInstant {
        if self.shaped.load(Relaxed) { self.reserve(now, commands, bytes) } else { now }
    }

    fn reserve(&self, now: CachedInstant, commands: u32, bytes: u64) -> CachedInstant {
        let Shape { ops_free, bytes_free, delays, random } = &mut *self.shape();
        let queue = |free: &mut CachedInstant, amount: f64, limit: Option<f64>| {
            let Some(limit) = limit else { return Duration::ZERO };
            *free = now.max(*free) + Duration::from_secs_f64(amount / limit);
            (*free - now).saturating_sub(BURST)
        };
        let bandwidth = self.limits.bandwidth.map(|limit| limit.as_u64() as f64);
        let queued = queue(ops_free, commands.into(), self.limits.ops).max(queue(
            bytes_free,
            bytes as f64,
            bandwidth,
        ));
        let delayed = delays.iter().map(|delay| {
            (delay.by + delay.jitter.mul_f64(2.0 * random.random::<f64>()))
                .saturating_sub(delay.jitter)
        });
        now + queued + delayed.sum()
    }

    fn shape(&self) -> MutexGuard<'_, Shape> {
        self.shape.lock().expect("nothing panics while it holds the link")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::ByteSize;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn the_tighter_limit_sets_the_pace_and_idle_time_is_not_saved_up() {
        let link = Link::new(Limits {
            cpu: None,
            ops: Some(1000.0),
            bandwidth: Some(ByteSize(1_000_000)),
        });
        let now = CachedInstant::ZERO + MS * 5000;
        assert_eq!(link.cross(now, 1, 10), now);
        assert_eq!((1..100).map(|_| link.cross(now, 1, 10)).last(), Some(now + (MS * 100 - BURST)));
        let later = now + MS * 5000;
        assert_eq!(link.cross(later, 1, 500_000), later + (MS * 500 - BURST));
    }

    #[test]
    fn a_delay_stays_within_its_jitter_until_it_is_removed() {
        let link = Link::new(Limits::default());
        let delay = Delay { by: MS * 20, jitter: MS * 5 };
        link.add_delay(delay);
        let times: Vec<_> = (0..500)
            .map(|_| (link.cross(CachedInstant::ZERO, 1, 1) - CachedInstant::ZERO).as_millis())
            .collect();
        assert_eq!((times.iter().min(), times.iter().max()), (Some(&15), Some(&24)));
        link.remove_delay(delay);
        assert_eq!(link.cross(CachedInstant::ZERO, 1, 1), CachedInstant::ZERO);
    }
}
