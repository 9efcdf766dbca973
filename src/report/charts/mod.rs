//! The pictures of a report, each defined once for PNG and HTML alike.

mod nodes;
mod over_time;
mod pens;
mod plots;
mod scoreboard;

pub use pens::pen;
pub use scoreboard::Scoreboard;

use super::draw::Picture;
use super::summary::{Metric, Summary};

type Chart = fn(&Summary, &'static str) -> Option<Picture>;

/// Each with the name of its file.
pub const CHARTS: [(&str, Chart); 9] = [
    ("summary", summary),
    ("headroom", headroom),
    ("sweep", sweep),
    ("timeline", timeline),
    ("latency", latency),
    ("skew", skew),
    ("origin", origin),
    ("staleness", staleness),
    ("detection", detection),
];

/// Every picture that has something to show, the summary first.
pub fn all(summary: &Summary) -> Vec<Picture> {
    CHARTS.into_iter().filter_map(|(name, chart)| chart(summary, name)).collect()
}

fn picture(summary: &Summary, name: &'static str, subject: &str, caption: &str) -> Picture {
    let title = format!("{}: {subject}", summary.run_name());
    Picture::new(name, title, caption.into(), summary.subtitle())
}

fn summary(summary: &Summary, name: &'static str) -> Option<Picture> {
    let headline = summary.headline();
    let mut picture = Picture::new(name, headline.claim, headline.caveats, summary.subtitle());
    let Some(first) = summary.before() else { return Some(picture) };
    picture.row(&[&Scoreboard::of(summary).bar_table(&summary.leading_metrics())]);

    // If no node is overloaded, the origin's load says more than the nodes' demand.
    let capacity = Metric::Peak.limit(summary).map(|(capacity, _)| capacity);
    let overloaded = capacity.is_some() && Metric::Peak.of(first) > capacity
        || nodes::traffic(summary).is_some();
    let p99 = over_time::p99(summary);
    if summary.shows(Metric::OriginQueries) && !overloaded {
        picture.row(&[&p99, &over_time::origin_queries(summary)]);
    } else if let Some(connections) = over_time::connections(summary).filter(|_| first.churns()) {
        picture.row(&[&p99, &connections]);
    } else if summary.entries.len() <= 6 {
        picture.row(&[&p99, &nodes::load(summary)]);
    } else {
        picture.row(&[&p99]);
        picture.row(&[&nodes::load(summary)]);
    }
    Some(picture)
}

fn latency(summary: &Summary, name: &'static str) -> Option<Picture> {
    let caption = "From the moment a request was due to its answer, its error or its last timeout. \
                Shed requests have no latency, and are shown as a cost. A curve ends where quick \
                failures begin.";
    let mut picture = picture(summary, name, "latency by percentile", caption);
    picture.row(&[&plots::percentiles(summary)]);
    picture.row(&[&Scoreboard::of(summary).bar_table(&[
        Metric::Served,
        Metric::P50,
        Metric::P999,
    ])]);
    Some(picture)
}

fn timeline(summary: &Summary, name: &'static str) -> Option<Picture> {
    let caption = "Each request counts at the moment it was due. A gap in a line is a time with no \
                answers, or with quick failures.";
    let mut picture = picture(summary, name, "the run over time", caption);
    picture.row(&[&over_time::outcomes(summary)]);
    for lines in [over_time::p99(summary)].into_iter().chain(over_time::connections(summary)) {
        picture.row(&[&over_time::under_outcomes(lines)]);
    }
    Some(picture)
}

fn skew(summary: &Summary, name: &'static str) -> Option<Picture> {
    let caption = if summary.entries.iter().any(|entry| entry.trial.setup.counted_by_servers) {
        "Demand is the commands routed to a node or, where the node counts them, those that it took."
    } else {
        "Demand is the commands routed to a node, whether or not it could serve them."
    };
    let mut picture = picture(summary, name, "where the load lands", caption);
    if let Some(traffic) = nodes::traffic(summary) {
        picture.row(&[&traffic]);
    }
    picture.row(&[&nodes::demand(summary)]);
    picture.row(&[&Scoreboard::of(summary).bar_table(&[Metric::Peak, Metric::Skew])]);
    Some(picture)
}

fn origin(summary: &Summary, name: &'static str) -> Option<Picture> {
    summary.has(Metric::OriginQueries).then_some(())?;
    let caption = "The bars count every phase but warm-ups; the lines show those too.";
    let mut picture = picture(summary, name, "what reaches the database", caption);
    let scoreboard = Scoreboard::of(summary);
    picture.row(&[&scoreboard.bar_table(&[Metric::OriginQueries, Metric::OriginPool])]);
    picture.row(&[&over_time::origin_queries(summary), &over_time::origin_pool(summary)]);
    let groups = summary.entries.iter().map(|entry| entry.trial.groups.len()).max()?;
    let served: Vec<Metric> = (0..groups).map(Metric::GroupServed).collect();
    for metrics in served.chunks(4).filter(|_| groups > 1) {
        picture.row(&[&scoreboard.bars(metrics)]);
    }
    Some(picture)
}

fn staleness(summary: &Summary, name: &'static str) -> Option<Picture> {
    (summary.shows(Metric::Oldest) || Metric::Oldest.limit(summary).is_some()).then_some(())?;
    let caption =
        "Down is faster and left is fresher. A hollow point is a trial that misses the goal.";
    let mut picture = picture(summary, name, "speed against freshness", caption);
    picture.row(&[&plots::p99_against_age(summary)]);
    picture.row(&[&Scoreboard::of(summary).bar_table(&[Metric::Stale, Metric::Oldest])]);
    Some(picture)
}

fn detection(summary: &Summary, name: &'static str) -> Option<Picture> {
    summary.entries.iter().find(|entry| entry.trial.detection.is_some())?;
    let caption = summary.quickest_detector("").unwrap_or_default()
        + " Precision is the share of flagged time in which a key was hot; recall, the share of hot \
           time in which it was flagged.";
    let mut picture = picture(summary, name, "finding the hot key", &caption);
    let scoreboard = Scoreboard::of(summary);
    picture.row(&[&scoreboard.bars(&[Metric::Detection, Metric::Precision, Metric::Recall])]);
    picture.row(&[&scoreboard.bar_table(&[Metric::Served, Metric::DetectorCommands])]);
    Some(picture)
}

fn headroom(summary: &Summary, name: &'static str) -> Option<Picture> {
    summary.has(Metric::Headroom).then_some(())?;
    let caption = "Rates are those of the busiest phase. “At least” means that the generator or \
                   the search ran out first.";
    let mut picture = picture(summary, name, "how much each trial withstands", caption);
    picture.row(&[&Scoreboard::of(summary).bar_table(&[Metric::Headroom])]);
    picture.row(&[&plots::search(summary)]);
    Some(picture)
}

fn sweep(summary: &Summary, name: &'static str) -> Option<Picture> {
    let subject = format!("benefit and cost against {}", summary.run.sweep.as_ref()?);
    let caption = "A hollow point is a trial that misses the goal.";
    let mut picture = picture(summary, name, &subject, summary.goal().map_or("", |_| caption));
    let plots = plots::against_setting(summary);
    for pair in plots.chunks(2) {
        match pair {
            [left, right] => picture.row(&[left, right]),
            _ => picture.row(&[&pair[0]]),
        }
    }
    picture.row(&[&Scoreboard::of(summary).bar_table(&[Metric::Served, Metric::P99])]);
    Some(picture)
}
