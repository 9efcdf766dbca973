//! Panels that plot one figure against another.

use super::pens::pen;
use super::scoreboard::limit;
use crate::base::distinct;
use crate::base::figures::{digits, millis};
use crate::report::draw::{Axis, Labels, Limit, Lines, Point, Series};
use crate::report::summary::{Metric, Summary, TrialSummary, Unit, latency, range};
use crate::results::{Step, Verdict};

fn series(summary: &Summary, entry: &TrialSummary, points: Vec<Option<Point>>) -> Series {
    let level = points.iter().flatten().last().map(|point| point.y);
    Series {
        trial: entry.index,
        name: entry.label.clone(),
        pen: pen(summary, entry),
        level,
        points,
    }
}

/// An axis that holds every point, its spread and the limit.
fn heights(series: &[Series], limit: Option<Limit>, unit: Unit) -> Axis {
    let points = series.iter().flat_map(|series| series.points.iter().flatten());
    let heights = points.flat_map(|point| [Some(point.y), point.spread.map(|spread| spread.1)]);
    let heights: Vec<f64> = heights.flatten().chain(limit.map(|limit| limit.value)).collect();
    let zero = unit == Unit::Millis && heights.contains(&0.0);
    let axis = Axis::fitting(heights, unit).padded(0.06);
    if zero { axis.with_zero("0") } else { axis }
}

/// A trial's figure as a dot, hollow unless the trial meets its goal.
/// An infinite one is drawn at the `ceiling`, if there is one.
fn dot(
    summary: &Summary,
    entry: &TrialSummary,
    metric: Metric,
    ceiling: Option<f64>,
) -> Option<Point> {
    let hollow = entry.trial.verdict.is_some() && !entry.passes();
    Some(Point {
        x: 0.0,
        y: metric.of(entry).and_then(|y| if y.is_finite() { Some(y) } else { ceiling })?,
        spread: metric.spread(entry).filter(|(_, most)| most.is_finite()),
        tip: metric.label_with_spread(entry),
        dot: Some((entry.index, pen(summary, entry), hollow)),
    })
}

/// Latency against the number of nines in the percentile, which stretches the tail.
pub fn percentiles(summary: &Summary) -> Lines {
    const STEPS_PER_NINE: u32 = 25;
    let name =
        |nines: f64| format!("p{}", digits(100.0 - 10f64.powf(2.0 - nines), nines as i32 + 2));
    let curve = |entry: &TrialSummary| {
        let rounds: Vec<_> =
            entry.rounds.iter().map(|r| r.stats().latency_ms.histogram()).collect();
        let pooled = entry.stats().latency_ms.histogram();
        let point = |step| {
            let nines = f64::from(step) / f64::from(STEPS_PER_NINE);
            let quantile = 1.0 - 10f64.powf(-nines);
            let rounds = rounds.iter().filter(|round| !round.is_empty());
            let rounds = rounds.map(|round| round.value_at_quantile(quantile) as f64 / 1e3);
            let spread = range(rounds);
            let y = pooled.value_at_quantile(quantile) as f64 / 1e3;
            let goal = entry.trial.goal.as_ref();
            let y = latency::unless_failing(y, quantile * 100.0, entry.stats(), goal);
            // The curve ends where there are too few samples to speak of such a percentile.
            (y.is_finite() && pooled.len() as f64 >= 10f64.powf(nines)).then(|| Point {
                x: nines,
                y,
                spread,
                tip: format!("{}: {}", name(nines), millis(y)),
                dot: None,
            })
        };
        series(summary, entry, (1..=4 * STEPS_PER_NINE).map(point).collect())
    };
    let curves: Vec<Series> = summary.entries.iter().map(curve).collect();
    let ticks = [2f64.log10(), 1.0, 2.0, 3.0, 4.0].map(|nines| (nines, name(nines)));
    let y_limit = limit(summary, Metric::P99).map(|limit| Limit { label: "goal for p99", ..limit });
    let (x, y) =
        (Axis::with_ticks(0.0, 4.0, ticks.into()), heights(&curves, y_limit, Unit::Millis));
    let title = format!("Latency{}{}", summary.of_audience(), summary.during());
    Lines { height: 420.0, y_limit, ..Lines::new(title, x, y, curves) }
}

pub fn p99_against_age(summary: &Summary) -> Lines {
    let point = |entry: &TrialSummary| {
        let mut point =
            Point { x: Metric::Oldest.of(entry)?, ..dot(summary, entry, Metric::P99, None)? };
        point.tip =
            format!("p99: {}; oldest: {}", point.tip, Metric::Oldest.label_with_spread(entry));
        Some(series(summary, entry, vec![Some(point)]))
    };
    let points: Vec<Series> = summary.entries.iter().filter_map(point).collect();
    let (x_limit, y_limit) = (limit(summary, Metric::Oldest), limit(summary, Metric::P99));
    let ages = summary.entries.iter().filter_map(|entry| Metric::Oldest.of(entry));
    let x = Axis::fitting(ages.chain(x_limit.map(|limit| limit.value)), Unit::Millis);
    let y = heights(&points, y_limit, Unit::Millis);
    let title = Metric::P99.title(summary) + &summary.during();
    Lines {
        x_title: "age of the oldest answer".into(),
        height: 420.0,
        labels: Labels::Beside,
        x_limit,
        y_limit,
        ..Lines::new(title, x.with_zero("never stale"), y, points)
    }
}

/// The scales that the search for headroom tried, in order.
pub fn search(summary: &Summary) -> Lines {
    let path = |entry: &TrialSummary| {
        let steps = entry.least_headroom().search.iter().flat_map(|search| &search.steps);
        let point = |(number, step): (u32, &Step)| {
            let tip = format!("{}: {}", Metric::Headroom.show(step.scale), step.outcome());
            let dot = Some((entry.index, pen(summary, entry), step.verdict != Verdict::Pass));
            Some(Point { x: number.into(), y: step.scale, spread: None, tip, dot })
        };
        series(summary, entry, (1..).zip(steps).map(point).collect())
    };
    let paths: Vec<Series> = summary.entries.iter().map(path).collect();
    let steps = paths.iter().map(|path| path.points.len()).max().unwrap_or(0);
    let x = categories((1..=steps).map(|step| step.to_string()).collect());
    let y = heights(&paths, None, Unit::Ratio);
    let title = "Scale tried at each step (hollow: did not pass)".into();
    Lines { x_title: "step".into(), ..Lines::new(title, x, y, paths) }
}

/// The benefits and costs of the swept setting: a panel for each figure that it changes.
pub fn against_setting(summary: &Summary) -> Vec<Lines> {
    use Metric::*;
    let moves = |metric: &Metric| {
        summary.series().iter().any(|entries| {
            let values = entries.iter().filter_map(|entry| metric.of(entry));
            range(values).is_some_and(|(least, most)| most > least * 1.1)
        })
    };
    let benefits =
        [Headroom, Peak, L1Hits, OriginQueries, Recovery, Detection].into_iter().filter(moves);
    let costs = [Shed, Oversold, Stale, Oldest, WriteFanOut, ReadFanOut, Nodes, AppMemory];
    let benefits = [Served, P99].into_iter().chain(benefits).map(|metric| ("Benefit", metric));
    let costs = costs.into_iter().filter(moves).map(|metric| ("Cost", metric));
    benefits.chain(costs).map(|(side, metric)| swept(summary, side, metric)).collect()
}

fn swept(summary: &Summary, side: &str, metric: Metric) -> Lines {
    let all = summary.series();
    let values = summary.entries.iter().filter_map(|entry| entry.trial.swept.clone());
    let values = distinct(values, PartialEq::eq);
    let (finite, infinite): (Vec<_>, Vec<_>) =
        summary.entries.iter().filter_map(|entry| metric.of(entry)).partition(|it| it.is_finite());
    let ceiling = metric.never().filter(|_| !infinite.is_empty());
    let ceiling =
        ceiling.map(|label| Limit { value: 1.5 * finite.into_iter().fold(1.0, f64::max), label });
    let line = |entries: &Vec<&TrialSummary>| {
        let point = |(x, value): (u32, &String)| {
            // An entry that the setting does not change ran once, and holds for all values.
            let holds =
                |entry: &&&TrialSummary| entry.trial.swept.as_ref().is_none_or(|own| own == value);
            let entry = entries.iter().find(holds)?;
            let Point { y, spread, tip, dot, .. } =
                dot(summary, entry, metric, ceiling.map(|it| it.value))?;
            let dot = dot.filter(|_| entry.trial.swept.is_some() || x == 1);
            Some(Point { x: x.into(), y, spread, tip: format!("{tip} at {value}"), dot })
        };
        let points = (1..).zip(&values).map(point).collect();
        Series { name: entries[0].trial.name.clone(), ..series(summary, entries[0], points) }
    };
    let lines: Vec<Series> = all.iter().map(line).filter(|it| it.level.is_some()).collect();
    let y_limit = ceiling.or(limit(summary, metric));
    let y = heights(&lines, y_limit, metric.unit());
    Lines {
        x_title: summary.run.sweep.clone().unwrap_or_default(),
        height: 230.0,
        y_limit,
        ..Lines::new(format!("{side} · {}", metric.title(summary)), categories(values), y, lines)
    }
}

/// Evenly spaced labels, at 1, 2, 3 and so on.
fn categories(labels: Vec<String>) -> Axis {
    let end = labels.len().max(1) as f64 + 0.5;
    Axis::with_ticks(0.5, end, (1..).map(f64::from).zip(labels).collect())
}
