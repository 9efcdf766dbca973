//! How a request ended, and where its time went.

use crate::base::runtime::Spent;
use crate::client::Failure;

pub type Outcome = Result<Served, RequestError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Served {
    Read(Found),
    Written,
    Bought,
    SoldOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    /// Which write the answer shows: a string's stamp, a counter's value or the units gone from a
    /// stock. `None` where there is no value.
    pub version: Option<u64>,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Edge,
    L1,
    /// The Bloom filter said that there is no such key.
    Filter,
    Redis,
    /// A real service answered, from wherever it does.
    Service,
    /// Redis had no value to give. The answer, if any, is the origin's.
    Miss,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestError {
    /// Refused at once, with nothing done. Its time is left out of latency.
    Shed,
    /// While waiting for one of the app's threads.
    ThreadTimeout,
    /// While waiting for a free slot in the Redis pool.
    PoolTimeout,
    /// While a connection was being opened for its command.
    ConnectTimeout,
    Timeout,
    /// After the command was sent.
    ConnectionLost,
    Failed(&'static str),
}

impl From<Failure> for RequestError {
    #[inline]
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::PoolTimeout => Self::PoolTimeout,
            Failure::ConnectTimeout => Self::ConnectTimeout,
            Failure::Timeout => Self::Timeout,
            Failure::ConnectionLost => Self::ConnectionLost,
            failure => Self::Failed(failure.as_str()),
        }
    }
}

impl RequestError {
    /// Refused by a limiter or a breaker, but only after some work or waiting.
    pub(super) const REFUSED_LATE: Self = Self::Failed("refused after work or waiting");

    pub fn is_timeout(self) -> bool {
        matches!(
            self,
            Self::ThreadTimeout | Self::PoolTimeout | Self::ConnectTimeout | Self::Timeout
        )
    }

    /// Whether a command was sent and got no answer, so that it may have run.
    pub(super) fn is_unanswered(self) -> bool {
        matches!(self, Self::Timeout | Self::ConnectionLost)
    }

    /// False only where a write certainly reached neither Redis nor the origin.
    pub fn may_have_written(self, timings: &Timings) -> bool {
        let never_sent = matches!(
            (self, timings.commands),
            (Self::Shed | Self::REFUSED_LATE | Self::ThreadTimeout, 0)
                | (Self::PoolTimeout | Self::ConnectTimeout, 1)
        );
        !never_sent || timings.unknown > 0 || timings.origin > Spent::ZERO
    }
}

/// Where one request's time went, and how many commands and retries it took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timings {
    pub limiter: Spent,
    /// Waiting for one of the app's threads, or for a free slot in the pool.
    pub pool: Spent,
    pub redis: Spent,
    /// Waiting for a lock, or for another request's fetch.
    pub lock: Spent,
    pub origin: Spent,
    pub commands: u32,
    /// The size of the value that it last read from Redis.
    pub value_bytes: u32,
    pub retries: u16,
    /// Attempts to change a number, and writes lost with a connection, that may or may not have run.
    pub unknown: u16,
}

impl Timings {
    /// Whether the request has sent no command, queried no origin and waited for nothing.
    #[inline]
    pub(super) fn did_nothing(&self) -> bool {
        let times = [self.limiter, self.pool, self.redis, self.lock, self.origin];
        self.commands == 0 && self.retries == 0 && times == [Spent::ZERO; 5]
    }
}
