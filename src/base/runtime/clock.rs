//! Sleeping on the request path: one high-resolution timer per thread, shared by all sleeps.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io;
use std::num::NonZeroU64;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::runtime::{Builder, LocalOptions};

use super::instant::CachedInstant;
use super::timer::{OsTimer, Timer};

/// The minimum time between two timer wake-ups. Each costs several microseconds, so at high rates
/// one per request would leave no time to send it.
const MIN_INTERVAL: Duration = Duration::from_micros(50);

thread_local! {
    static ALARMS: RefCell<Alarms> = const { RefCell::new(Alarms::NONE) };
}

/// Runs `future` on a new single-threaded runtime where [`sleep`] and `spawn_local` work.
pub fn block_on<F: Future>(future: F) -> io::Result<F::Output> {
    let runtime = Builder::new_current_thread().enable_all().build_local(LocalOptions::default())?;
    runtime.block_on(async {
        start(OsTimer::new()?);
        Ok(future.await)
    })
}

/// Drives this thread's sleeps from `timer`.
pub(super) fn start(timer: impl Timer + 'static) {
    ALARMS.set(Alarms::NONE);
    tokio::task::spawn_local(drive_alarms(timer));
    CachedInstant::now();
}

pub fn sleep(time: Duration) -> Sleep {
    sleep_until(CachedInstant::recent() + time)
}

pub fn sleep_until(deadline: CachedInstant) -> Sleep {
    Sleep { deadline, alarm: None }
}

/// The output of `future`, unless `deadline` comes first.
pub async fn before<F: Future>(deadline: CachedInstant, future: F) -> Option<F::Output> {
    let mut future = pin!(future);
    let mut alarm = sleep_until(deadline);
    poll_fn(|cx| match future.as_mut().poll(cx) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending => Pin::new(&mut alarm).poll(cx).map(|()| None),
    })
    .await
}

/// Wakes the task that first polls it, so it must stay with that task.
#[derive(Debug)]
#[must_use]
pub struct Sleep {
    deadline: CachedInstant,
    /// The id of its alarm, once registered.
    alarm: Option<NonZeroU64>,
}

impl Sleep {
    /// Polls for `deadline`, replacing the previous one.
    pub fn poll_until(&mut self, cx: &mut Context<'_>, deadline: CachedInstant) -> Poll<()> {
        if deadline != self.deadline {
            *self = sleep_until(deadline);
        }
        Pin::new(self).poll(cx)
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if CachedInstant::recent() >= self.deadline {
            return Poll::Ready(());
        }
        if self.alarm.is_none() {
            let id = ALARMS.with_borrow_mut(|alarms| alarms.add(self.deadline, cx.waker()));
            self.alarm = Some(id);
        }
        Poll::Pending
    }
}

/// Most timeouts never fire, and would otherwise hold memory until their deadline.
impl Drop for Sleep {
    fn drop(&mut self) {
        if let Some(id) = self.alarm {
            ALARMS.with_borrow_mut(|alarms| alarms.pending.remove(&(self.deadline, id)));
        }
    }
}

struct Alarms {
    /// Ordered by deadline, then by id.
    pending: BTreeMap<(CachedInstant, NonZeroU64), Waker>,
    last_id: NonZeroU64,
    /// When the timer will fire.
    armed: CachedInstant,
    driver: Option<Waker>,
}

impl Alarms {
    const NONE: Self = Self {
        pending: BTreeMap::new(),
        last_id: NonZeroU64::MIN,
        armed: CachedInstant::NEVER,
        driver: None,
    };

    fn add(&mut self, at: CachedInstant, waker: &Waker) -> NonZeroU64 {
        self.last_id = self.last_id.saturating_add(1);
        self.pending.insert((at, self.last_id), waker.clone());
        if at < self.armed
            && let Some(driver) = &self.driver
        {
            driver.wake_by_ref();
        }
        self.last_id
    }

    fn wake_due(&mut self, now: CachedInstant) -> bool {
        let before = self.pending.len();
        while let Some(alarm) = self.pending.first_entry().filter(|alarm| alarm.key().0 <= now) {
            alarm.remove().wake();
        }
        self.pending.len() < before
    }
}

async fn drive_alarms(mut timer: impl Timer) {
    let mut not_before = CachedInstant::ZERO;
    poll_fn(|cx| {
        ALARMS.with_borrow_mut(|alarms| {
            alarms.driver.get_or_insert_with(|| cx.waker().clone());
            let now = CachedInstant::now();
            while timer.poll_expired(cx).is_ready() {
                alarms.armed = CachedInstant::NEVER;
                not_before = now + MIN_INTERVAL;
            }
            if alarms.wake_due(now) {
                // Let the woken tasks set their next alarms first, so the timer is set only once.
                cx.waker().wake_by_ref();
            } else if let Some(next) =
                alarms.pending.keys().next().map(|&(at, _)| at.max(not_before))
                && next < alarms.armed
            {
                timer.set(next - now);
                alarms.armed = next;
            }
            Poll::Pending
        })
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sleepers_never_wake_early() {
        block_on(async {
            let began = CachedInstant::now();
            let sleepers = [30, 1, 10, 10, 0].map(|ms| {
                let deadline = began + Duration::from_millis(ms);
                tokio::task::spawn_local(async move {
                    sleep_until(deadline).await;
                    CachedInstant::now() >= deadline
                })
            });
            for sleeper in sleepers {
                assert!(sleeper.await.unwrap());
            }
        })
        .unwrap();
    }

    #[test]
    fn a_timeout_that_is_no_longer_needed_is_freed() {
        block_on(async {
            for _ in 0..100 {
                before(CachedInstant::now() + Duration::from_secs(3600), tokio::task::yield_now())
                    .await;
            }
            assert_eq!(ALARMS.with_borrow(|alarms| alarms.pending.len()), 0);
        })
        .unwrap();
    }

    #[test]
    fn a_deadline_ends_the_wait_for_a_future_that_never_ends() {
        let soon = CachedInstant::now() + Duration::from_millis(1);
        assert_eq!(block_on(before(soon, std::future::pending::<()>())).unwrap(), None);
        assert_eq!(block_on(before(soon, async { 7 })).unwrap(), Some(7));
    }
}
