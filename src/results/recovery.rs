//! How long service took to recover from a fault.

use super::{Fault, Goal, Interval, Trial};

/// An interval holds few requests, so it may miss the goal by this share and still be healthy.
const NOISE: f64 = 0.02;

/// From the fault's start until service was healthy for good; `None` if it never was.
pub(super) fn seconds(trial: &Trial, fault: &Fault) -> Option<f64> {
    let tolerated = NOISE + trial.goal.as_ref().map_or(0.0, Goal::allowance) + usual_shed(trial);
    let ailing = |interval: &Interval| {
        let stats = &interval.stats;
        stats.share(stats.missed_goal.saturating_sub(stats.lagged)) > Some(tolerated)
    };
    let since: Vec<&Interval> = (trial.intervals.iter())
        .filter(|interval| interval.end_s() > fault.start_s && interval.stats.offered > 0)
        .collect();

    // A later fault that meets a healthy service answers for what follows.
    let over = fault.end_s.unwrap_or(fault.start_s);
    let handover = (trial.faults.iter())
        .filter(|later| later.start_s > over)
        .map(|later| since.partition_point(|interval| interval.end_s() <= later.start_s))
        .filter(|&count| count > 0 && !ailing(since[count - 1]))
        .min();
    let watched = &since[..handover.unwrap_or(since.len())];

    match watched.iter().rposition(|interval| ailing(interval)) {
        None => Some(0.0),
        Some(last) if last + 1 == watched.len() => None,
        Some(last) => Some(watched[last].end_s() - fault.start_s),
    }
}

/// The share shed in the second before any fault: a limiter's doing, and no fault's.
fn usual_shed(trial: &Trial) -> f64 {
    let first = trial.faults.iter().map(|fault| fault.start_s).fold(f64::INFINITY, f64::min);
    (trial.intervals.iter())
        .filter(|interval| (first - 1.0..=first).contains(&interval.end_s()))
        .filter_map(|interval| interval.stats.share(interval.stats.shed))
        .fold(0.0, f64::max)
}

impl Interval {
    pub fn end_s(&self) -> f64 {
        self.start_s + self.duration_s
    }
}
