//! Panels with time along the bottom.

use super::scoreboard::limit;
use crate::base::distinct;
use crate::base::figures::{percent, rate, seconds};
use crate::report::draw::{
    Axis, Band, BandKind, Labels, Limit, Lines, Point, Segment, Series, Strip, Strips,
};
use crate::report::summary::{Metric, Summary, TrialSummary, Unit, latency, range};
use crate::results::{Audience, Clause, Fault, Interval, Phase};

type Reading = fn(&TrialSummary, &Interval) -> Option<f64>;

pub fn p99(summary: &Summary) -> Lines {
    // The first release did not keep intervals apart by audience.
    let mut intervals = summary.entries.iter().flat_map(|entry| &entry.trial.intervals);
    let judged = summary.audience() == Audience::All || intervals.any(|it| it.audience.is_some());
    let whose = if judged { summary.of_audience() } else { " of all requests" };
    let limit = limit(summary, Metric::P99).filter(|_| judged);
    let read: Reading =
        |entry, interval| latency::at(Clause::P99, interval.judged(), entry.trial.goal.as_ref());
    let fails = |entry: &TrialSummary| {
        entry.trial.intervals.iter().any(|it| read(entry, it) == Some(f64::INFINITY))
    };
    let gaps = if summary.entries.iter().any(fails) { " (gaps: over 1% failed)" } else { "" };
    lines(summary, &format!("p99{whose} over time{gaps}"), Unit::Millis, limit, read)
}

/// Lines a panel up with the strips of [`outcomes`].
pub fn under_outcomes(lines: Lines) -> Lines {
    Lines { labels: Labels::Margin(Some(Strips::MARGIN)), ..lines }
}

pub fn origin_queries(summary: &Summary) -> Lines {
    lines(summary, "Origin queries over time", Unit::PerSecond, None, |entry, interval| {
        Some(entry.rate(interval.origin_queries, interval.duration_s))
    })
}

/// `None` if no trial opened any.
pub fn connections(summary: &Summary) -> Option<Lines> {
    summary.entries.iter().find(|entry| entry.trial.connections_opened() > 0)?;
    Some(lines(summary, "Connections opened to Redis", Unit::PerSecond, None, |entry, interval| {
        Some(entry.rate(interval.connections_opened(), interval.duration_s))
    }))
}

pub fn origin_pool(summary: &Summary) -> Lines {
    let pool = limit(summary, Metric::OriginPool);
    lines(summary, "Origin connections in use", Unit::Count, pool, |entry, interval| {
        Some(entry.per_round(interval.origin_in_use.into()) as f64)
    })
}

fn lines(
    summary: &Summary,
    title: &str,
    unit: Unit,
    y_limit: Option<Limit>,
    read: Reading,
) -> Lines {
    let series = |entry: &TrialSummary| {
        let point = |(index, interval): (usize, &Interval)| {
            let x = interval.start_s + interval.duration_s / 2.0;
            let y = read(entry, interval).filter(|y| y.is_finite())?;
            let rounds = entry.rounds.iter();
            let rounds = rounds.filter_map(|round| read(round, round.trial.intervals.get(index)?));
            let spread = range(rounds.filter(|y| y.is_finite()));
            let tip = format!("{} at {:.1} s", unit.show(y), interval.start_s);
            Some(Point { x, y, spread, tip, dot: None })
        };
        let points: Vec<Option<Point>> =
            entry.trial.intervals.iter().enumerate().map(point).collect();
        let name = entry.label.clone();
        let pen = super::pens::pen(summary, entry);
        Series { trial: entry.index, name, pen, level: label_height(&points, unit), points }
    };
    let series: Vec<Series> = summary.entries.iter().map(series).collect();
    let points = series.iter().flat_map(|series| series.points.iter().flatten());
    let heights = points.map(|point| point.spread.map_or(point.y, |spread| spread.1));
    let y = Axis::fitting(heights.chain(y_limit.map(|limit| limit.value)), unit).padded(0.1);
    Lines { bands: bands(summary), y_limit, ..Lines::new(title.into(), time(summary), y, series) }
}

/// The height at which to label a line. For latency it ignores stray peaks; for other figures,
/// such as a stampede's queries, the peak is what matters.
fn label_height(points: &[Option<Point>], unit: Unit) -> Option<f64> {
    let mut heights: Vec<f64> = points.iter().flatten().map(|point| point.y).collect();
    heights.sort_by(f64::total_cmp);
    if unit == Unit::Millis { heights.get(heights.len() * 4 / 5) } else { heights.last() }.copied()
}

pub fn outcomes(summary: &Summary) -> Strips {
    let strip = |entry: &TrialSummary| Strip {
        trial: entry.index,
        name: entry.label.clone(),
        pen: super::pens::pen(summary, entry),
        notes: notes(entry),
        faults: fault_bands(summary, &entry.trial.faults),
        segments: entry.trial.intervals.iter().map(|interval| segment(entry, interval)).collect(),
    };
    let strips: Vec<Strip> = summary.entries.iter().map(strip).collect();
    let offered =
        strips.iter().flat_map(|strip| &strip.segments).map(|s| s.served + s.shed + s.lost);
    let y = Axis::fitting(offered, Unit::PerSecond).padded(0.15);
    Strips { title: "Requests served".into(), x: time(summary), y, bands: bands(summary), strips }
}

fn segment(entry: &TrialSummary, interval: &Interval) -> Segment {
    let stats = &interval.stats;
    let [served, shed, lost] = [stats.ok, stats.shed, stats.timed_out + stats.failed]
        .map(|count| entry.rate(count, interval.duration_s));
    let share = stats.success().map(|share| format!(" ({})", percent(share))).unwrap_or_default();
    let tip = format!(
        "{} served{share}, {} shed, {} failed at {:.1} s",
        rate(served),
        rate(shed),
        rate(lost),
        interval.start_s
    );
    Segment { from: interval.start_s, to: interval.end_s(), served, shed, lost, tip }
}

fn notes(entry: &TrialSummary) -> Vec<(String, bool)> {
    let recovery = Metric::Recovery.of(entry).map(|time| match time {
        0.0 | f64::INFINITY => (Metric::Recovery.show(time), time > 0.0),
        _ => (format!("recovered after {}", seconds(time)), false),
    });
    recovery.into_iter().chain(entry.remarks().into_iter().map(|remark| (remark, false))).collect()
}

fn end(summary: &Summary) -> f64 {
    let ends = summary.entries.iter().filter_map(|entry| entry.trial.intervals.last());
    ends.map(Interval::end_s).fold(0.0, f64::max)
}

fn time(summary: &Summary) -> Axis {
    Axis::up_to(end(summary), Unit::Seconds, 11)
}

/// The phases, and each fault once, although every trial meets it at a slightly different time.
fn bands(summary: &Summary) -> Vec<Band> {
    let faults = summary.entries.iter().flat_map(|entry| &entry.trial.faults);
    let mut faults = distinct(faults.cloned(), Fault::is_like);
    for fault in &mut faults {
        let meets = |entry: &&TrialSummary| entry.trial.faults.iter().any(|own| own.is_like(fault));
        if let [only] = summary.entries.iter().filter(meets).collect::<Vec<_>>()[..]
            && summary.entries.len() > 1
        {
            fault.label += &format!(" (only {})", only.trial.name);
        }
    }
    let phases = summary.entries.first().map(|entry| phase_bands(summary, entry));
    [phases.unwrap_or_default(), fault_bands(summary, &faults)].concat()
}

fn phase_bands(summary: &Summary, entry: &TrialSummary) -> Vec<Band> {
    let phases = &entry.trial.phases;
    let band = |phase: &Phase| Band {
        from: phase.start_s,
        to: phase.start_s + phase.duration_s,
        label: if phase.warmup && !phase.name.contains("warm") {
            format!("{} (warm-up)", phase.name)
        } else {
            phase.name.clone()
        },
        kind: if summary.focus.as_ref() == Some(&phase.name) {
            BandKind::Focus
        } else {
            BandKind::Phase
        },
    };
    phases.iter().filter(|_| phases.len() > 1).map(band).collect()
}

fn fault_bands(summary: &Summary, faults: &[Fault]) -> Vec<Band> {
    let band = |fault: &Fault| Band {
        from: fault.start_s,
        to: fault.end_s.unwrap_or_else(|| end(summary)),
        label: fault.label.clone(),
        kind: BandKind::Fault,
    };
    faults.iter().map(band).collect()
}
