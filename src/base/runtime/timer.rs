//! A timer with a higher resolution than tokio's, which rounds up to a millisecond. That rounding
//! would be reported as Redis latency.

use std::task::{Context, Poll};
use std::time::Duration;

#[cfg(target_os = "linux")]
pub use linux::OsTimer;
#[cfg(not(target_os = "linux"))]
pub use portable::OsTimer;

/// A one-shot timer.
pub trait Timer {
    /// Replaces the previous setting. `after` must not be zero.
    fn set(&mut self, after: Duration);

    /// Ready once per expiry.
    fn poll_expired(&mut self, cx: &mut Context<'_>) -> Poll<()>;
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::os::fd::OwnedFd;
    use std::task::{Context, Poll, ready};
    use std::time::Duration;

    use rustix::time::{
        Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
        timerfd_settime,
    };
    use tokio::io::Interest;
    use tokio::io::unix::AsyncFd;

    use super::Timer;

    pub struct OsTimer(AsyncFd<OwnedFd>);

    impl OsTimer {
        #[allow(unsafe_code)]
        pub fn new() -> io::Result<Self> {
            let flags = TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC;
            let fd = timerfd_create(TimerfdClockId::Monotonic, flags)?;
            // SAFETY: the `AsyncFd` owns the descriptor, and nothing here closes or replaces it.
            Ok(Self(unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) }?))
        }
    }

    impl Timer for OsTimer {
        fn set(&mut self, after: Duration) {
            let it_value = Timespec::try_from(after).expect("alarms are less than centuries away");
            let alarm = Itimerspec { it_interval: Timespec::default(), it_value };
            timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &alarm)
                .expect("an open timerfd takes any valid time");
        }

        /// The descriptor is never read: setting it resets it, and each expiry is a new edge.
        fn poll_expired(&mut self, cx: &mut Context<'_>) -> Poll<()> {
            ready!(self.0.poll_read_ready(cx))
                .expect("the runtime outlives its timer")
                .clear_ready();
            Poll::Ready(())
        }
    }
}

/// Where there is no timerfd, a thread does the sleeping.
#[cfg(any(test, not(target_os = "linux")))]
mod portable {
    use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
    use std::task::{Context, Poll};
    use std::time::Duration;
    use std::{io, thread};

    use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

    use super::Timer;

    pub struct OsTimer {
        alarms: Sender<Duration>,
        expiries: UnboundedReceiver<()>,
    }

    impl OsTimer {
        pub fn new() -> io::Result<Self> {
            let (alarms, requests) = channel();
            let (expired, expiries) = unbounded_channel();
            thread::Builder::new().name("timer".into()).spawn(move || {
                let mut wait = Duration::MAX;
                loop {
                    wait = match requests.recv_timeout(wait) {
                        Ok(after) => after,
                        Err(RecvTimeoutError::Timeout) if expired.send(()).is_ok() => Duration::MAX,
                        Err(_) => return,
                    };
                }
            })?;
            Ok(Self { alarms, expiries })
        }
    }

    impl Timer for OsTimer {
        fn set(&mut self, after: Duration) {
            self.alarms.send(after).expect("the thread lives as long as the timer");
        }

        fn poll_expired(&mut self, cx: &mut Context<'_>) -> Poll<()> {
            self.expiries.poll_recv(cx).map(drop)
        }
    }

    #[tokio::test]
    async fn a_new_alarm_replaces_the_old_one_and_never_fires_early() {
        let mut timer = OsTimer::new().unwrap();
        let began = std::time::Instant::now();
        timer.set(Duration::from_secs(3600));
        timer.set(Duration::from_millis(5));
        std::future::poll_fn(|cx| timer.poll_expired(cx)).await;
        assert!(began.elapsed() >= Duration::from_millis(5));
    }
}
