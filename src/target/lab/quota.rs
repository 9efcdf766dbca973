//! A CPU limit like a container's, without root: stop a server while it is over its share.
//!
//! The share is of a core at the speed that the machine had in the run's first trial. While the
//! machine is slower, a server gets more time, so that it gets the same work done.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::reference::Reference;
use super::server::Server;
use crate::base::units::Share;

const TICK: Duration = Duration::from_millis(1);
/// The reference is timed once in this many ticks.
const TICKS_PER_TIMING: u32 = 3;

/// The most CPU time that an idle server can save up.
const BURST: Duration = Duration::from_millis(2);
const LEAST_HELD: Duration = Duration::from_millis(500);
/// The share is never multiplied or divided by more than this.
const MOST_CORRECTION: f64 = 2.0;

/// The thread that enforces the limit. Dropping it lets the servers run freely.
#[derive(Debug)]
pub(super) struct Quota {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

#[derive(Debug, Default)]
struct Shared {
    ended: AtomicBool,
    record: Mutex<QuotaRecord>,
}

/// What a quota has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct QuotaRecord {
    /// The CPU time that it has offered each server.
    pub granted: Duration,
    /// The time for which it held some server, and how often the reference would fit in that.
    held: Duration,
    references: f64,
}

impl QuotaRecord {
    /// What the reference took while the limit mattered, if it did for long enough to tell.
    pub fn reference(&self) -> Option<Duration> {
        (self.held >= LEAST_HELD).then(|| self.held.div_f64(self.references))
    }
}

impl Quota {
    /// `baseline` is the [`QuotaRecord::reference`] of the speed to keep to.
    pub fn enforce(
        share: Share,
        baseline: Option<Duration>,
        servers: Vec<Server>,
    ) -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let reference = Reference::new()?;
        let work = {
            let shared = Arc::clone(&shared);
            move || {
                let policed = police(share, baseline, reference, &servers, &shared);
                servers.iter().for_each(|server| server.set_throttled(false));
                policed
            }
        };
        let thread = thread::Builder::new().name("quota".to_owned()).spawn(work)?;
        Ok(Self { shared, thread: Some(thread) })
    }

    pub fn record(&self) -> QuotaRecord {
        *self.shared.record()
    }
}

impl Shared {
    fn record(&self) -> MutexGuard<'_, QuotaRecord> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Quota {
    fn drop(&mut self) {
        self.shared.ended.store(true, Ordering::Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

fn police(
    share: Share,
    baseline: Option<Duration>,
    mut reference: Reference,
    servers: &[Server],
    shared: &Shared,
) -> io::Result<()> {
    let open = |server: &Server| CpuAllowance::new(server.cpu().unwrap_or_default());
    let mut accounts: Vec<_> = servers.iter().map(open).collect();
    let mut takes = reference.time()?;
    let mut last = Instant::now();
    for tick in (0..TICKS_PER_TIMING).cycle() {
        thread::sleep(TICK);
        if shared.ended.load(Ordering::Relaxed) {
            break;
        }
        let now = Instant::now();
        let elapsed = now - std::mem::replace(&mut last, now);
        let earned = elapsed.mul_f64(share.fraction() * correction(takes, baseline));
        for (server, account) in servers.iter().zip(&mut accounts) {
            account.settle(earned, server.cpu().unwrap_or_default());
            server.set_throttled(account.is_overdrawn());
        }
        if tick == 0 {
            takes = reference.time()?;
        }
        let mut record = shared.record();
        record.granted += earned;
        if accounts.iter().any(CpuAllowance::is_overdrawn) {
            record.held += elapsed;
            record.references += elapsed.div_duration_f64(takes.max(Duration::from_nanos(1)));
        }
    }
    Ok(())
}

/// How many times longer the same work takes now than at the baseline.
fn correction(takes: Duration, baseline: Option<Duration>) -> f64 {
    let slowdown = baseline.map_or(1.0, |baseline| takes.div_duration_f64(baseline));
    slowdown.clamp(1.0 / MOST_CORRECTION, MOST_CORRECTION)
}

/// One server's CPU time, against what it has earned.
///
/// A debt is carried in full, so a late tick or a coarse CPU clock delays a stop but does not
/// change the share.
#[derive(Debug)]
struct CpuAllowance {
    used: Duration,
    allowed: Duration,
}

impl CpuAllowance {
    fn new(used: Duration) -> Self {
        Self { used, allowed: used + BURST }
    }

    fn settle(&mut self, earned: Duration, used: Duration) {
        if used < self.used {
            // The node was killed, and its next process counts from zero.
            *self = Self::new(used);
        }
        self.used = used;
        self.allowed = (self.allowed + earned).min(used + BURST);
    }

    fn is_overdrawn(&self) -> bool {
        self.used > self.allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The CPU time that a server which always wants more gets at 10%, over ticks of these lengths.
    fn granted(account: &mut CpuAllowance, ticks: impl Iterator<Item = u64>) -> Duration {
        let before = account.used;
        for tick in ticks.map(Duration::from_millis) {
            let ran = if account.is_overdrawn() { Duration::ZERO } else { tick };
            account.settle(tick / 10, account.used + ran);
        }
        account.used - before
    }

    #[test]
    fn a_busy_server_gets_its_share_even_when_ticks_are_late() {
        for pattern in [[1, 1, 1, 1, 1], [1, 1, 15, 1, 2]] {
            let ticks = pattern.into_iter().cycle().take(10_000);
            let share = Duration::from_millis(ticks.clone().sum()) / 10;
            let got = granted(&mut CpuAllowance::new(Duration::ZERO), ticks);
            assert!(got.abs_diff(share) < share / 100, "{got:?} of {share:?}");
        }
    }

    #[test]
    fn a_slower_machine_gives_more_time_within_bounds() {
        let baseline = Some(Duration::from_micros(20));
        let corrected = |micros| correction(Duration::from_micros(micros), baseline);
        assert_eq!([5, 20, 30, 900].map(corrected), [0.5, 1.0, 1.5, 2.0]);
        assert_eq!(correction(Duration::from_micros(30), None), 1.0);
    }

    #[test]
    fn an_idle_server_saves_up_one_burst_at_most() {
        let mut account = CpuAllowance::new(Duration::ZERO);
        account.settle(Duration::from_secs(60), Duration::ZERO);
        assert_eq!(granted(&mut account, [1; 5].into_iter()), BURST + TICK);
    }

    #[test]
    fn a_revived_server_inherits_no_debt() {
        let mut account = CpuAllowance::new(Duration::ZERO);
        account.settle(Duration::ZERO, Duration::from_secs(1));
        assert!(account.is_overdrawn());
        account.settle(Duration::ZERO, Duration::from_millis(5));
        assert!(!account.is_overdrawn());
    }
}
