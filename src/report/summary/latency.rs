//! Latency as a report shows it: never so that an outage looks fast.

use crate::results::{Clause, Slo, Stats};

/// A latency below this, or within the goal, reads as fast.
pub const FAST_MS: f64 = 50.0;

/// `ms`, the latency at `percentile`; or infinity if it reads as fast although more requests
/// failed than that percentile leaves out.
pub fn unless_failing(ms: f64, percentile: f64, stats: &Stats, goal: Option<&Slo>) -> f64 {
    let failures = (stats.failed + stats.timed_out) as f64;
    let left_out = stats.offered.saturating_sub(stats.shed) as f64 * (1.0 - percentile / 100.0);
    let reads_as_fast = ms <= goal.and_then(Slo::slowest_ms).unwrap_or(0.0).max(FAST_MS);
    if reads_as_fast && failures > left_out { f64::INFINITY } else { ms }
}

/// [`unless_failing`], at one of the goal's percentiles.
pub fn at(clause: Clause, stats: &Stats, goal: Option<&Slo>) -> Option<f64> {
    Some(unless_failing(clause.measure(stats)?, clause.percentile()?, stats, goal))
}

/// The share of requests that were shed, if that is enough to flatter a p99.
pub fn much_shed(stats: &Stats) -> Option<f64> {
    stats.share(stats.shed).filter(|&share| share > 0.01)
}
