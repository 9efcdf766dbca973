//! In what ways one trial did better than another.

use super::latency::{self, FAST_MS};
use super::{Metric, TrialSummary};
use crate::base::figures::{amount, count, counted, millis, percent};
use crate::results::{Audience, Phase, Stats};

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

/// A difference is put down to chance within this many standard deviations.
const CHANCE: f64 = 3.0;

/// The differences that are large enough to matter, beyond chance and, with rounds, beyond their
/// spread.
pub fn improvements(before: &TrialSummary, after: &TrialSummary) -> Vec<Improvement> {
    let improvement = |metric: Metric| {
        let (from, to) = (metric.of(before)?, metric.of(after)?);
        // After a search, each trial's other figures come from a different load.
        let comparable = metric == Metric::Headroom || before.trial.search.is_none();
        let real = comparable
            && is_steady(before, after)
            && matters(metric, (from, to), before, after)
            && !metric.overlaps(before, after);
        real.then(|| describe(metric, before, after, (from, to)))
    };
    CLAIMS.into_iter().filter_map(improvement).collect()
}

/// Whether the nodes of both were what 1x says.
fn is_steady(before: &TrialSummary, after: &TrialSummary) -> bool {
    !before.trial.drifted() && !after.trial.drifted()
}

/// Where `after` does clearly worse than `before`: the worst such phase, and how many there are.
pub fn setback(before: &TrialSummary, after: &TrialSummary) -> Option<String> {
    let audience = after.trial.audience();
    let setback = |(old, new): (&Phase, &Phase)| {
        let (from, to) = (old.of(audience), new.of(audience));
        let (was, is) = (from.success()?, to.success()?);
        let during = if after.trial.measured_phases().count() > 1 {
            format!(" during “{}”", new.name)
        } else {
            String::new()
        };
        if serves_more(to, from) {
            let (was_text, is_text) = (percent(was), percent(is));
            return Some((was - is, format!("success falls from {was_text} to {is_text}{during}")));
        }
        // A p99 that is worse in the phase in focus is one of the costs.
        let (was, is) = (from.latency_ms.p99?, to.latency_ms.p99?);
        let slower = new.name != after.phase.name && is > FAST_MS && is_faster(after, to, from);
        slower.then(|| (0.0, format!("p99 rises from {} to {}{during}", millis(was), millis(is))))
    };
    let phases = before.trial.measured_phases().zip(after.trial.measured_phases());
    let setbacks: Vec<_> =
        phases.filter(|_| before.trial.search.is_none()).filter_map(setback).collect();
    let (_, worst) = setbacks.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(match setbacks.len() as u64 - 1 {
        0 => worst.clone(),
        more => format!("{worst}, and it is worse in {}", counted(more, "more phase")),
    })
}

fn matters(
    metric: Metric,
    (from, to): (f64, f64),
    before: &TrialSummary,
    after: &TrialSummary,
) -> bool {
    match metric {
        Metric::Headroom => {
            let open_ended = before.least_headroom().search.as_ref().is_some_and(|s| s.at_least);
            to > from * 1.1 && !open_ended
        }
        Metric::Oversold => to < from && (to == 0.0 || beyond_chance(from, to)),
        Metric::Served => {
            let reaches_goal = metric.misses(before, from) && !metric.misses(before, to);
            let unserved = |stats: &Stats| (stats.unserved(), stats.offered);
            serves_more(before.stats(), after.stats())
                || reaches_goal && is_rarer(unserved(before.stats()), unserved(after.stats()))
        }
        Metric::Recovery => {
            to < from * 0.75 && from - to > 0.25 && (to > 0.0 || after.may_have_held())
        }
        Metric::Oldest => {
            let to = to.max(after.trial.setup.cached_for_ms);
            to < from * 0.5 && from - to > 10.0
        }
        Metric::P99 => {
            from.is_finite()
                && to.is_finite()
                && latency::much_shed(after.stats()).is_none()
                && is_faster(before, before.stats(), after.stats())
        }
        Metric::Peak => {
            let seconds = before.phase.duration_s;
            to < from * 0.8 && beyond_chance(from * seconds, to * seconds)
        }
        _ => to < from * 0.8 && beyond_chance(from, to),
    }
}

fn serves_more(before: &Stats, after: &Stats) -> bool {
    after.success().zip(before.success()).is_some_and(|(to, from)| to - from >= 0.005)
        && is_rarer((before.unserved(), before.offered), (after.unserved(), after.offered))
}

/// Whether the p99 of `after` is clearly below that of `before`, which are requests of `slower`.
fn is_faster(slower: &TrialSummary, before: &Stats, after: &Stats) -> bool {
    let (Some(from), Some(to)) = (before.latency_ms.p99, after.latency_ms.p99) else {
        return false;
    };
    // The generator's own lag is no fault of the trial's. Below a millisecond, two runs of one
    // trial differ as much.
    let from = from - slower.trial.generator.lag_p99_ms.unwrap_or(0.0);
    let slow = |stats: &Stats| {
        (stats.latency_ms.count_above(to), stats.offered.saturating_sub(stats.shed))
    };
    to < from * 0.67 && from - to > 1.0 && is_rarer(slow(before), slow(after))
}

/// Whether a count of random events is above another by more than chance.
pub fn beyond_chance(more: f64, fewer: f64) -> bool {
    more - fewer > CHANCE * (more + fewer).sqrt()
}

/// Whether the second `(part, whole)` is the smaller share by more than chance.
fn is_rarer(before: (u64, u64), after: (u64, u64)) -> bool {
    let [a, of_a, b, of_b] = [before.0, before.1, after.0, after.1].map(|count| count as f64);
    let share = (a + b) / (of_a + of_b);
    a / of_a - b / of_b > CHANCE * (share * (1.0 - share) * (1.0 / of_a + 1.0 / of_b)).sqrt()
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
