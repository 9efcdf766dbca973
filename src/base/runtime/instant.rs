//! Time on the request path, where the clock is read once per batch.

use std::cell::Cell;
use std::ops::{Add, AddAssign, Sub};
use std::sync::LazyLock;
#[cfg(not(test))]
use std::time::Instant;
use std::time::{Duration, SystemTime};

// The same clock, but tests can pause it.
#[cfg(test)]
use tokio::time::Instant;

/// Leaves room for instants before this process began, such as the start of a late slice.
const HISTORY: Duration = Duration::from_secs(365 * 86_400);

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

thread_local! {
    static RECENT: Cell<CachedInstant> = const { Cell::new(CachedInstant::ZERO) };
}

/// A point on the monotonic clock, comparable across threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CachedInstant(u64);

impl CachedInstant {
    pub const ZERO: Self = Self(0);
    pub const NEVER: Self = Self(u64::MAX);

    /// Reads the clock.
    pub fn now() -> Self {
        let now = Self::ZERO + HISTORY + EPOCH.elapsed();
        RECENT.set(now);
        now
    }

    /// The instant when the wall clock shows `time`.
    pub fn of(time: SystemTime) -> Self {
        match time.duration_since(SystemTime::now()) {
            Ok(ahead) => Self::now() + ahead,
            Err(behind) => Self(Self::now().0.saturating_sub(behind.duration().as_nanos() as u64)),
        }
    }

    #[inline]
    pub fn since(self, earlier: Self) -> Spent {
        Spent(u32::try_from(self.0.saturating_sub(earlier.0) / 1000).unwrap_or(u32::MAX))
    }

    /// This thread's last reading. The clock is read after every socket read and timer wake-up.
    #[inline]
    pub fn recent() -> Self {
        RECENT.get()
    }
}

impl Add<Duration> for CachedInstant {
    type Output = Self;

    #[inline]
    fn add(self, later: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(later.as_nanos()).unwrap_or(u64::MAX)))
    }
}

impl Sub for CachedInstant {
    type Output = Duration;

    /// Zero if `earlier` is in fact later.
    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

/// A duration of up to 71 minutes, to the microsecond, in a quarter of a [`Duration`]'s bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spent(u32);

impl Spent {
    pub const ZERO: Self = Self(0);

    #[inline]
    pub fn get(self) -> Duration {
        Duration::from_micros(self.0.into())
    }
}

impl From<Duration> for Spent {
    fn from(time: Duration) -> Self {
        (CachedInstant::ZERO + time).since(CachedInstant::ZERO)
    }
}

impl AddAssign for Spent {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.0 = self.0.saturating_add(more.0);
    }
}

impl Sub for Spent {
    type Output = Self;

    /// Zero if `less` is in fact more.
    #[inline]
    fn sub(self, less: Self) -> Self {
        Self(self.0.saturating_sub(less.0))
    }
}
