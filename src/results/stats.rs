//! What became of a set of requests.

use serde::{Deserialize, Serialize};

use super::Distribution;

/// A request counts at the time it was due. `offered = ok + shed + timed_out + failed`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    pub offered: u64,
    pub ok: u64,
    pub shed: u64,
    pub timed_out: u64,
    pub failed: u64,
    /// Reads for which Redis had no value. They are part of `ok`, unless they are `lost`.
    pub misses: u64,
    /// Part of `misses` and of `failed`: the key had been loaded or written, and has no origin.
    #[serde(default)]
    pub lost: u64,
    /// Part of `ok`; null where it cannot be known.
    pub stale: Option<u64>,
    /// Reads that were the first to follow a write of their key, and so could have been stale.
    #[serde(default)]
    pub reads_after_write: u64,
    /// Parts of `ok`: a real service's answers to reads that held the key's version, and the rest.
    #[serde(default)]
    pub with_value: u64,
    #[serde(default)]
    pub without_value: u64,
    /// Part of `timed_out`: none of the app's threads was free in time.
    #[serde(default)]
    pub thread_timeouts: u64,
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

impl Stats {
    /// `count` as a share of the requests offered, if there were any.
    pub fn share(&self, count: u64) -> Option<f64> {
        (self.offered > 0).then(|| count as f64 / self.offered as f64)
    }

    pub fn success(&self) -> Option<f64> {
        self.share(self.ok)
    }

    /// The requests that got no answer, or a wrong one.
    pub fn unserved(&self) -> u64 {
        self.offered.saturating_sub(self.ok)
    }

    /// Adds the counts and the histograms of `other`.
    pub fn add(&mut self, other: &Self) {
        // Staleness is known for the sum only if it is known for every part that had answers.
        self.stale = match (self.stale, other.stale) {
            (Some(ours), Some(theirs)) => Some(ours.saturating_add(theirs)),
            (None, theirs) if self.ok == 0 => theirs,
            (ours, None) if other.ok == 0 => ours,
            _ => None,
        };
        for (sum, part) in [
            (&mut self.offered, other.offered),
            (&mut self.ok, other.ok),
            (&mut self.shed, other.shed),
            (&mut self.timed_out, other.timed_out),
            (&mut self.failed, other.failed),
            (&mut self.misses, other.misses),
            (&mut self.lost, other.lost),
            (&mut self.reads_after_write, other.reads_after_write),
            (&mut self.with_value, other.with_value),
            (&mut self.without_value, other.without_value),
            (&mut self.thread_timeouts, other.thread_timeouts),
            (&mut self.pool_timeouts, other.pool_timeouts),
            (&mut self.unsent, other.unsent),
            (&mut self.missed_goal, other.missed_goal),
            (&mut self.lagged, other.lagged),
        ] {
            *sum = sum.saturating_add(part);
        }
        self.latency_ms.add(&other.latency_ms);
        self.stale_age_ms.add(&other.stale_age_ms);
    }
}
