//! In what ways one trial did better than another.

use super::{Metric, TrialSummary};
use crate::base::figures::{amount, count};
use crate::results::Audience;

/// The figures that a headline may claim, the most important first.
const CLAIMS: [Metric; 8] = [
    Metric::Headroom,
    Metric::Oversold,
    Metric::Served,
    Metric::Recovery,
    Metric::OriginQueries,
    Metric::Oldest,
    Metric::P99,
    Metric::Peak,
];

pub struct Improvement {
    pub metric: Metric,
    /// What follows the winner's name, such as `cuts p99 from 250 ms to 6 ms`.
    pub words: String,
    /// Whether the words end in a clause about the other trial.
    pub names_loser: bool,
}

/// The differences that are large enough to matter and, with rounds, beyond their spread.
pub fn improvements(before: &TrialSummary, after: &TrialSummary) -> Vec<Improvement> {
    let improvement = |metric: Metric| {
        let (from, to) = (metric.of(before)?, metric.of(after)?);
        // After a search, each trial's other figures come from a different load.
        let comparable = metric == Metric::Headroom || before.trial.search.is_none();
        let real =
            comparable && matters(metric, from, to, before) && !metric.overlaps(before, after);
        real.then(|| describe(metric, before, after, (from, to)))
    };
    CLAIMS.into_iter().filter_map(improvement).collect()
}

fn matters(metric: Metric, from: f64, to: f64, before: &TrialSummary) -> bool {
    if metric.misses(before, from) && !metric.misses(before, to) {
        return true;
    }
    match metric {
        Metric::Headroom => {
            let open_ended = before.least_headroom().search.as_ref().is_some_and(|s| s.at_least);
            to > from * 1.1 && !open_ended
        }
        Metric::Oversold => to < from,
        Metric::Served => to - from >= 0.005,
        Metric::Recovery => to < from * 0.75 && from - to > 0.25,
        Metric::Oldest => to < from * 0.5 && from - to > 10.0,
        // Below a millisecond, two runs of one trial differ as much.
        Metric::P99 => to < from * 0.67 && from - to > 1.0,
        _ => to < from * 0.8,
    }
}

fn describe(
    metric: Metric,
    before: &TrialSummary,
    after: &TrialSummary,
    (from, to): (f64, f64),
) -> Improvement {
    let change = format!("from {} to {}", metric.label(before), metric.label(after));
    let whose = match after.trial.audience() {
        Audience::All => "",
        Audience::Hot => "hot requests' ",
        Audience::Bystanders => "bystanders' ",
    };
    let against = |words: String| Improvement { metric, words, names_loser: true };
    let words = match metric {
        Metric::Headroom if from == 0.0 => {
            return against(format!(
                "meets the goal at {}, which {} never does",
                metric.label(after),
                before.mention()
            ));
        }
        Metric::Headroom => {
            format!("lifts headroom {change}, {} times the load", amount(to / from))
        }
        Metric::Oversold if to == 0.0 => {
            let units = after.trial.stock.as_ref().map_or(0, |stock| after.per_round(stock.units));
            let sold = Metric::Sold.label(after);
            let excess = metric.label(before);
            let of = format!("{sold} of {} units", count(units));
            return against(format!(
                "sells {of}, where {} oversells by {excess}",
                before.mention()
            ));
        }
        Metric::Oversold => format!("cuts oversold units {change}"),
        Metric::Served => format!("lifts {whose}success {change}"),
        Metric::Recovery if to == 0.0 => "rides out the fault".into(),
        Metric::Recovery if from.is_infinite() => {
            return against(format!(
                "recovers in {}, where {} does not",
                metric.label(after),
                before.mention()
            ));
        }
        Metric::Recovery => format!("cuts the time to recover {change}"),
        Metric::OriginQueries => format!("cuts origin queries {change}"),
        Metric::Oldest if to == 0.0 => format!("ends staleness of up to {}", metric.label(before)),
        Metric::Oldest => format!("cuts the oldest answer's age {change}"),
        Metric::P99 => format!("cuts {whose}p99 {change}"),
        _ => format!("cuts the busiest node's demand {change}"),
    };
    Improvement { metric, words, names_loser: false }
}
