//! The pictures of a report, each defined once for PNG and HTML alike.

mod board;
mod nodes;
mod over_time;
mod plots;

pub use board::Scoreboard;

use super::draw::{Pen, Picture};
use super::story::{Entry, Metric, Story};

type Chart = fn(&Story, &'static str) -> Option<Picture>;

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
pub fn all(story: &Story) -> Vec<Picture> {
    CHARTS.into_iter().filter_map(|(name, chart)| chart(story, name)).collect()
}

/// In a sweep of several mitigations, the colour tells the mitigation and the dash the value.
pub fn pen(story: &Story, entry: &Entry) -> Pen {
    let series = story.series();
    let place = |(colour, entries): (usize, &Vec<&Entry>)| {
        Some(Pen::new(colour, entries.iter().position(|other| other.index == entry.index)?))
    };
    let several = series.iter().filter(|entries| entries.len() > 1).count() > 1;
    let swept = series.iter().enumerate().find_map(place).filter(|_| several);
    swept.unwrap_or_else(|| Pen::nth(entry.index))
}

fn picture(story: &Story, name: &'static str, subject: &str, lede: &str) -> Picture {
    let incomplete = if story.run.complete { "" } else { " (incomplete)" };
    let title = format!("{}{incomplete}: {subject}", story.run.name);
    Picture::new(name, title, lede.into(), story.setting())
}

fn summary(story: &Story, name: &'static str) -> Option<Picture> {
    let headline = story.headline();
    let mut picture = Picture::new(name, headline.claim, headline.caveats, story.setting());
    let Some(first) = story.entries.first() else { return Some(picture) };
    picture.row(&[&Scoreboard::of(story).board(&story.leading_metrics())]);

    // Where no node is short of capacity and there is an origin, the origin is the story.
    let capacity = Metric::Peak.limit(story).map(|(capacity, _)| capacity);
    let overloaded = capacity.is_some() && Metric::Peak.of(first) > capacity;
    let p99 = over_time::p99(story);
    if story.shows(Metric::OriginQueries) && !overloaded {
        picture.row(&[&p99, &over_time::origin_queries(story)]);
    } else if story.entries.len() <= 6 {
        picture.row(&[&p99, &nodes::demand(story)]);
    } else {
        picture.row(&[&p99]);
        picture.row(&[&nodes::demand(story)]);
    }
    Some(picture)
}

fn latency(story: &Story, name: &'static str) -> Option<Picture> {
    let lede = "From the moment a request was due to its answer, its error or its last timeout. \
                Shed requests have no latency, and are shown as a cost.";
    let mut picture = picture(story, name, "latency by percentile", lede);
    picture.row(&[&plots::percentiles(story)]);
    picture.row(&[&Scoreboard::of(story).board(&[Metric::Served, Metric::P50, Metric::P999])]);
    Some(picture)
}

fn timeline(story: &Story, name: &'static str) -> Option<Picture> {
    let lede = "Each request counts at the moment it was due. A gap in a line is a time with no \
                answers.";
    let mut picture = picture(story, name, "the run over time", lede);
    picture.row(&[&over_time::outcomes(story)]);
    picture.row(&[&over_time::p99_under_outcomes(story)]);
    Some(picture)
}

fn skew(story: &Story, name: &'static str) -> Option<Picture> {
    let lede = "Demand is the commands routed to a node, whether or not it could serve them.";
    let mut picture = picture(story, name, "where the load lands", lede);
    picture.row(&[&nodes::demand(story)]);
    picture.row(&[&Scoreboard::of(story).board(&[Metric::Peak, Metric::Skew])]);
    Some(picture)
}

fn origin(story: &Story, name: &'static str) -> Option<Picture> {
    story.has(Metric::OriginQueries).then_some(())?;
    let lede = "The bars count every phase but warm-ups; the lines show those too.";
    let mut picture = picture(story, name, "what reaches the database", lede);
    let scoreboard = Scoreboard::of(story);
    picture.row(&[&scoreboard.board(&[Metric::OriginQueries, Metric::OriginPool])]);
    picture.row(&[&over_time::origin_queries(story), &over_time::origin_pool(story)]);
    let groups = story.entries.iter().map(|entry| entry.trial.groups.len()).max()?;
    let served: Vec<Metric> = (0..groups).map(Metric::GroupServed).collect();
    for metrics in served.chunks(4).filter(|_| groups > 1) {
        picture.row(&[&scoreboard.bars(metrics)]);
    }
    Some(picture)
}

fn staleness(story: &Story, name: &'static str) -> Option<Picture> {
    (story.shows(Metric::Oldest) || Metric::Oldest.limit(story).is_some()).then_some(())?;
    let lede =
        "Down is faster and left is fresher. A hollow point is a trial that misses the goal.";
    let mut picture = picture(story, name, "speed against freshness", lede);
    picture.row(&[&plots::p99_against_age(story)]);
    picture.row(&[&Scoreboard::of(story).board(&[Metric::Stale, Metric::Oldest])]);
    Some(picture)
}

fn detection(story: &Story, name: &'static str) -> Option<Picture> {
    story.entries.iter().find(|entry| entry.trial.detection.is_some())?;
    let lede = story.quickest_detector().unwrap_or_default().replace("Detection: ", "")
        + " Precision is the share of flagged time in which a key was hot; recall, the share of hot \
           time in which it was flagged.";
    let mut picture = picture(story, name, "finding the hot key", &lede);
    let scoreboard = Scoreboard::of(story);
    picture.row(&[&scoreboard.bars(&[Metric::Detection, Metric::Precision, Metric::Recall])]);
    picture.row(&[&scoreboard.board(&[Metric::Served, Metric::DetectorCommands])]);
    Some(picture)
}

fn headroom(story: &Story, name: &'static str) -> Option<Picture> {
    story.has(Metric::Headroom).then_some(())?;
    let lede = "Rates are those of the busiest phase. “At least” means that the generator or the \
                search ran out first.";
    let mut picture = picture(story, name, "how much each trial withstands", lede);
    picture.row(&[&Scoreboard::of(story).board(&[Metric::Headroom])]);
    picture.row(&[&plots::search(story)]);
    Some(picture)
}

fn sweep(story: &Story, name: &'static str) -> Option<Picture> {
    let subject = format!("benefit and cost against {}", story.run.sweep.as_ref()?);
    let lede = "A hollow point is a trial that misses the goal.";
    let mut picture = picture(story, name, &subject, story.goal().map_or("", |_| lede));
    let plots = plots::against_setting(story);
    for pair in plots.chunks(2) {
        match pair {
            [left, right] => picture.row(&[left, right]),
            _ => picture.row(&[&pair[0]]),
        }
    }
    picture.row(&[&Scoreboard::of(story).board(&[Metric::Served, Metric::P99])]);
    Some(picture)
}
