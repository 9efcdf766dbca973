//! What became of a set of requests.

use serde::{Deserialize, Serialize};

use super::Distribution;

/// Requests belong to the moment they were due: `offered = ok + shed + timed_out + failed`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    pub offered: u64,
    pub ok: u64,
    pub shed: u64,
    pub timed_out: u64,
    pub failed: u64,
    /// Part of `ok`: the cache had no value.
    pub misses: u64,
    /// Part of `ok`; null where it cannot be known.
    pub stale: Option<u64>,
    /// Part of `timed_out`: no connection had room in time.
    pub pool_timeouts: u64,
    /// Part of `timed_out`: the generator reached them too late to send.
    pub unsent: u64,
    /// Requests that were not ok, or slower than the goal's loosest latency bound.
    pub missed_goal: u64,
    /// Part of `missed_goal`: the generator's lag, or its lack of CPU, explains the miss.
    pub lagged: u64,
    /// From due to answer, error or last timeout. Shed requests are left out.
    pub latency_ms: Distribution,
    /// The age of stale answers.
    pub stale_age_ms: Distribution,
}
