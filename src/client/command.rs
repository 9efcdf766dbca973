//! Commands as small values, which become bytes only when a connection has a free slot.

use std::num::NonZeroU32;
use std::time::Duration;

use super::Script;
use crate::workload::keyspace::{RedisKey, Stamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Command {
    pub redis_key: RedisKey,
    pub op: Op,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Get,
    /// A value of the key's configured size.
    Set(Stamp, Option<Ttl>),
    SetNumber(i64),
    Incr,
    IncrBy(u64),
    Decr,
    Unlink,
    Exists,
    Expire(Ttl),
    /// Marks a value's stamp as expired, if there is a value.
    ExpireStamp,
    /// Takes a lock under a token, if it is free.
    Lock(u64, Ttl),
    /// A script, by its hash, with one argument.
    Run(Script, u64),
    /// As `Run`, for a server that does not have the script.
    RunSource(Script, u64),
    /// Publishes an invalidation of the key to every app.
    Announce,
    /// The commands of a `custom` group.
    Setup(u16),
    Read,
    Write,
}

impl Op {
    #[inline]
    pub fn on(self, redis_key: RedisKey) -> Command {
        Command { redis_key, op: self }
    }

    pub(super) fn only_reads(self) -> bool {
        matches!(self, Self::Get | Self::Exists | Self::Read)
    }

    /// Whether it can create a key.
    #[inline]
    pub(super) fn creates(self) -> bool {
        matches!(self, Self::Set(..) | Self::SetNumber(_) | Self::Lock(..))
            || self.creates_without_expiry()
    }

    /// Whether it can create a key but cannot set its expiry.
    #[inline]
    pub(super) fn creates_without_expiry(self) -> bool {
        matches!(self, Self::Incr | Self::IncrBy(_) | Self::Decr | Self::Setup(_) | Self::Write)
    }
}

/// A time to live, from a millisecond to 49 days.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ttl(NonZeroU32);

impl Ttl {
    pub fn millis(self) -> u32 {
        self.0.get()
    }
}

impl From<Duration> for Ttl {
    fn from(time: Duration) -> Self {
        let millis = u32::try_from(time.as_millis()).unwrap_or(u32::MAX);
        Self(NonZeroU32::new(millis).unwrap_or(NonZeroU32::MIN))
    }
}
