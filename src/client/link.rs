//! The modelled link to one node, shared by all workers: its limits and its faults.
//!
//! A limit or a delay holds each reply back until it is due. The command keeps its slot on the
//! connection meanwhile, so the real server also sees no more than the limit. Each limit is a queue
//! with one server: a reply is due when its own service ends.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::base::runtime::{CachedInstant, clock};
use crate::scenario::Limits;

/// The most lateness that a link makes up for.
const MAX_CREDIT: Duration = Duration::from_millis(10);
/// No timer is set for a shorter wait, because it would overshoot by more.
const MIN_WAIT: Duration = Duration::from_micros(50);
/// How often a cut link is polled.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// The default of Redis's `tcp-backlog`, and Linux's first wait for the answer to a SYN.
const BACKLOG: usize = 511;
const RESEND_SYN: Duration = Duration::from_secs(1);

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
    /// When each limit's queue will be empty.
    ops_free: CachedInstant,
    bytes_free: CachedInstant,
    /// How far back a command's service may start. A reply that is handed over late holds up the
    /// next command, and the link must not lose the time that it stood idle for that.
    credit: Duration,
    /// When each of the latest connections has its turn.
    backlog: VecDeque<CachedInstant>,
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
            credit: Duration::ZERO,
            backlog: VecDeque::new(),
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

    pub async fn wait_until_up(&self) {
        while self.is_cut() {
            clock::sleep(POLL_INTERVAL).await;
        }
    }

    /// Charges the traffic to the limits, and returns when it arrives.
    #[inline]
    pub fn cross(&self, now: CachedInstant, commands: u32, bytes: u64) -> CachedInstant {
        if self.shaped.load(Relaxed) {
            self.queue(now, commands, bytes) + self.delay()
        } else {
            now
        }
    }

    /// A new connection's cost, if commands are limited.
    pub(super) fn connection_demand(&self, tls: bool) -> u64 {
        self.limits.ops.map_or(0, |_| Limits::connection_cost(tls).into())
    }

    /// Takes a new connection, at its cost to the limit on commands, and ends when it is ready for
    /// one. The kernel answers a SYN however busy the server is, but a TLS handshake waits its turn.
    /// Once the backlog is full the SYN is dropped, at no cost, and sent again while `is_wanted`.
    pub async fn accept(&self, tls: bool, is_wanted: impl AsyncFn() -> bool) -> bool {
        while self.shape().is_backlog_full(CachedInstant::now()) {
            clock::sleep(RESEND_SYN).await;
            if !is_wanted().await {
                return false;
            }
        }
        let now = CachedInstant::recent();
        let accepted = self.queue(now, Limits::connection_cost(tls), 0);
        self.shape().backlog.push_back(accepted);
        clock::sleep_until(if tls { accepted + self.delay() } else { now } + self.delay()).await;
        true
    }

    /// Notes that a reply was handed over `late` after it had arrived.
    pub fn note_late(&self, late: Duration) {
        let credit = &mut self.shape().credit;
        *credit = late.min(MAX_CREDIT).max(*credit);
    }

    /// As [`Self::cross`], without the delays, which a round trip meets only once.
    pub fn queue(&self, now: CachedInstant, commands: u32, bytes: u64) -> CachedInstant {
        let Shape { ops_free, bytes_free, credit, .. } = &mut *self.shape();
        let bandwidth = self.limits.bandwidth.map(|limit| limit.as_u64() as f64);
        let earliest = CachedInstant::ZERO + (now - (CachedInstant::ZERO + *credit));
        let mut service = Duration::ZERO;
        let mut queue = |free: &mut CachedInstant, amount: f64, limit: Option<f64>| {
            let Some(limit) = limit.filter(|_| amount > 0.0) else { return Duration::ZERO };
            let time = Duration::from_secs_f64(amount / limit);
            service = service.max(time);
            *free = earliest.max(*free) + time;
            *free - now
        };
        let for_ops = queue(ops_free, commands.into(), self.limits.ops);
        let wait = for_ops.max(queue(bytes_free, bytes as f64, bandwidth));
        let queued = if wait < MIN_WAIT { Duration::ZERO } else { wait };
        *credit = credit.saturating_sub(service);
        now + queued
    }

    fn delay(&self) -> Duration {
        let Shape { delays, random, .. } = &mut *self.shape();
        let delayed = delays.iter().map(|delay| {
            (delay.by + delay.jitter.mul_f64(2.0 * random.random::<f64>()))
                .saturating_sub(delay.jitter)
        });
        delayed.sum()
    }

    fn shape(&self) -> MutexGuard<'_, Shape> {
        self.shape.lock().expect("nothing panics while it holds the link")
    }
}

impl Shape {
    fn is_backlog_full(&mut self, now: CachedInstant) -> bool {
        while self.backlog.pop_front_if(|turn| *turn <= now).is_some() {}
        self.backlog.len() >= BACKLOG
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::runtime::paused::{block_on_paused, now_ms};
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
        assert_eq!(link.cross(now, 1, 10), now + MS);
        assert_eq!((1..100).map(|_| link.cross(now, 1, 10)).last(), Some(now + MS * 100));
        let later = now + MS * 5000;
        assert_eq!(link.cross(later, 1, 500_000), later + MS * 500);
    }

    #[test]
    fn connections_cost_commands_and_those_beyond_the_backlog_cost_nothing() {
        block_on_paused(async {
            let link = Link::new(Limits { ops: Some(1000.0), ..Limits::default() });
            for _ in 0..BACKLOG {
                assert!(link.accept(false, async || false).await);
            }
            assert_eq!((link.accept(false, async || false).await, now_ms()), (false, 1000));
            let done_ms =
                BACKLOG as u32 * Limits::connection_cost(false) + Limits::connection_cost(true);
            assert!(link.accept(true, async || false).await);
            assert_eq!(now_ms(), u64::from(done_ms));
        });
    }

    /// Each limit, set so that a command of 100 bytes takes `1 / rate` seconds.
    fn links(rate: u64) -> [Link; 2] {
        let ops = Limits { ops: Some(rate as f64), ..Limits::default() };
        let bandwidth = Limits { bandwidth: Some(ByteSize(rate * 100)), ..Limits::default() };
        [ops, bandwidth].map(Link::new)
    }

    #[test]
    fn latencies_at_four_fifths_of_the_limit_are_those_of_an_m_d_1_queue() {
        for link in links(1000) {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
            let mut now = CachedInstant::ZERO + MS * 5000;
            let arrive = |_| {
                now = now + MS.mul_f64(random.sample::<f64, _>(rand_distr::Exp1) / 0.8);
                link.cross(now, 1, 100) - now
            };
            let mut latencies: Vec<_> = (0..500_000).map(arrive).collect();
            latencies.sort_unstable();
            for (percent, theory_ms) in [(1, 1.0), (50, 2.3), (95, 7.6), (99, 11.3)] {
                let ms = latencies[latencies.len() * percent / 100].as_secs_f64() * 1e3;
                assert!((ms / theory_ms - 1.0).abs() < 0.05, "p{percent} is {ms} ms");
            }
        }
    }

    #[test]
    fn a_saturated_link_keeps_its_rate_when_timers_are_late_and_never_exceeds_it() {
        // Four commands in flight last the link 0.4 ms.
        for late in [Duration::ZERO, MS / 10, MS * 2, MS * 8] {
            for link in links(10_000) {
                let start = CachedInstant::ZERO + MS * 5000;
                let mut now = start;
                let mut arrivals = VecDeque::new();
                for _ in 0..100_000 {
                    arrivals.push_back(link.cross(now, 1, 100));
                    if let Some(arrival) =
                        (arrivals.len() == 4).then(|| arrivals.pop_front()).flatten()
                        && arrival > now
                    {
                        now = arrival + late;
                        link.note_late(late);
                    }
                }
                let seconds = (now - start).as_secs_f64();
                assert!((9.99..10.1).contains(&seconds), "{seconds} s with timers {late:?} late");
            }
        }
    }

    #[test]
    fn one_long_stall_buys_a_quiet_link_only_a_few_quick_replies() {
        let [link, _] = links(1000);
        link.note_late(MS * 3000);
        let times = (1..100).map(|step| CachedInstant::ZERO + MS * 100 * step);
        assert_eq!(times.filter(|&now| link.cross(now, 1, 100) < now + MS).count(), 10);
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
