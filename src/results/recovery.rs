//! How long service took to recover from a fault.

use super::{Fault, Interval, Stats, Trial};

/// An interval holds few requests, so it may miss the goal by this share and still be healthy.
const NOISE: f64 = 0.02;
/// With no latency goal, an interval is unhealthy if its p95 is above `SLOW_MS` and also
/// `SLOWDOWN` times the baseline.
const SLOW_MS: f64 = 50.0;
const SLOWDOWN: f64 = 10.0;

/// From the fault's start until service was healthy for good; `None` if it never was.
pub(super) fn seconds(trial: &Trial, fault: &Fault) -> Option<f64> {
    let goal = trial.goal.clone().unwrap_or_default();
    // What a limiter was already shedding does not count against the fault.
    let tolerated = NOISE + goal.allowance() + baseline(trial, |stats| stats.share(stats.shed));
    let slow_ms = match goal.p50_ms.or(goal.p99_ms).or(goal.p999_ms) {
        Some(_) => f64::INFINITY,
        None => SLOW_MS.max(SLOWDOWN * baseline(trial, |stats| stats.latency_ms.p95)),
    };
    let unhealthy = |Interval { stats, .. }: &Interval| {
        stats.share(stats.missed_goal.saturating_sub(stats.lagged)) > Some(tolerated)
            || stats.latency_ms.p95 > Some(slow_ms)
    };
    let since: Vec<&Interval> = (trial.intervals.iter())
        .filter(|interval| interval.end_s() > fault.start_s && interval.stats.offered > 0)
        .collect();

    // If service is healthy when a later fault starts, what follows counts against that fault.
    let over = fault.end_s.unwrap_or(fault.start_s);
    let next_fault = (trial.faults.iter())
        .filter(|later| later.start_s > over)
        .map(|later| since.partition_point(|interval| interval.end_s() <= later.start_s))
        .filter(|&count| count > 0 && !unhealthy(since[count - 1]))
        .min();
    let watched = &since[..next_fault.unwrap_or(since.len())];

    match watched.iter().rposition(|interval| unhealthy(interval)) {
        None => Some(0.0),
        Some(last) if last + 1 == watched.len() => None,
        Some(last) => Some(watched[last].end_s() - fault.start_s),
    }
}

/// The most that a figure reached in the second before any fault.
fn baseline(trial: &Trial, figure: fn(&Stats) -> Option<f64>) -> f64 {
    let first = trial.faults.iter().map(|fault| fault.start_s).fold(f64::INFINITY, f64::min);
    (trial.intervals.iter())
        .filter(|interval| (first - 1.0..=first).contains(&interval.end_s()))
        .filter_map(|interval| figure(&interval.stats))
        .fold(0.0, f64::max)
}

impl Interval {
    pub fn end_s(&self) -> f64 {
        self.start_s + self.duration_s
    }
}
