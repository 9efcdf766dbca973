//! A CPU limit like a container's, without root: stop a server while it is over its share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::server::Server;
use crate::base::units::Share;

const TICK: Duration = Duration::from_millis(1);

/// The most CPU time that an idle server can save up.
const BURST: Duration = Duration::from_millis(2);

/// The thread that enforces the limit. Dropping it lets the servers run freely.
#[derive(Debug)]
pub(super) struct Quota {
    ended: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Quota {
    pub fn enforce(share: Share, servers: Vec<Server>) -> Self {
        let ended = Arc::<AtomicBool>::default();
        let work = {
            let ended = Arc::clone(&ended);
            move || police(share, &servers, &ended)
        };
        let thread = thread::Builder::new().name("quota".to_owned()).spawn(work);
        Self { ended, thread: Some(thread.expect("the system has room for a thread")) }
    }
}

impl Drop for Quota {
    fn drop(&mut self) {
        self.ended.store(true, Ordering::Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

fn police(share: Share, servers: &[Server], ended: &AtomicBool) {
    let open = |server: &Server| CpuAllowance::new(server.cpu().unwrap_or_default());
    let mut accounts: Vec<_> = servers.iter().map(open).collect();
    let mut last = Instant::now();
    while !ended.load(Ordering::Relaxed) {
        thread::sleep(TICK);
        let now = Instant::now();
        let earned = (now - last).mul_f64(share.fraction());
        last = now;
        for (server, account) in servers.iter().zip(&mut accounts) {
            account.settle(earned, server.cpu().unwrap_or_default());
            server.set_throttled(account.is_overdrawn());
        }
    }
    for server in servers {
        server.set_throttled(false);
    }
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
