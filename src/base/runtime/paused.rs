//! Virtual time for tests: the clock stands still while any task can run, then jumps to the next
//! deadline. Deadlines round up to a whole millisecond, as tokio's do.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use tokio::runtime::{Builder, LocalOptions};
use tokio::time::{Sleep, sleep, timeout};

use super::timer::Timer;
use super::{CachedInstant, clock};

/// A test that takes this much virtual time is stuck.
const TIME_LIMIT: Duration = Duration::from_secs(60);

thread_local! {
    static START: Cell<CachedInstant> = const { Cell::new(CachedInstant::ZERO) };
}

/// As [`clock::block_on`], on virtual time. There is no I/O driver, so using a socket panics.
pub fn block_on_paused<F: Future>(future: F) -> F::Output {
    // Fixes the process's epoch on the real clock, before virtual time starts.
    CachedInstant::now();
    let mut builder = Builder::new_current_thread();
    let runtime = builder.enable_time().start_paused(true).build_local(LocalOptions::default());
    runtime.unwrap().block_on(async {
        clock::start(VirtualTimer::default());
        START.set(CachedInstant::now());
        timeout(TIME_LIMIT, future).await.expect("the test is stuck")
    })
}

/// Virtual milliseconds since the test began.
pub fn now_ms() -> u64 {
    (CachedInstant::now() - START.get()).as_millis() as u64
}

/// Sleeps until [`now_ms`] is `ms`.
pub async fn sleep_until_ms(ms: u64) {
    clock::sleep_until(START.get() + Duration::from_millis(ms)).await;
}

#[derive(Default)]
struct VirtualTimer {
    sleep: Option<Pin<Box<Sleep>>>,
    waker: Option<Waker>,
}

impl Timer for VirtualTimer {
    fn set(&mut self, after: Duration) {
        self.sleep = Some(Box::pin(sleep(after)));
        // A tokio sleep is not registered until it is polled.
        self.waker.iter().for_each(Waker::wake_by_ref);
    }

    fn poll_expired(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.waker = Some(cx.waker().clone());
        let Some(sleep) = &mut self.sleep else { return Poll::Pending };
        ready!(sleep.as_mut().poll(cx));
        self.sleep = None;
        Poll::Ready(())
    }
}

#[test]
fn sleeps_end_exactly_on_their_deadlines() {
    let sleeps = [50_000, 1, 10, 10, 0].map(async |ms| {
        clock::sleep(Duration::from_millis(ms)).await;
        now_ms()
    });
    assert_eq!(block_on_paused(futures_util::future::join_all(sleeps)), [50_000, 1, 10, 10, 0]);
}
