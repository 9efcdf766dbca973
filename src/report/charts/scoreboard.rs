//! Figures side by side, with the verdict and the cost of each trial.

use crate::base::figures::percent;
use crate::report::draw::palette::{BAD, GOOD, LOST, SHED, UNSURE};
use crate::report::draw::{Axis, Bar, BarTable, Bars, Limit, Pen, Rest, Row};
use crate::report::summary::{Metric, Summary, TrialSummary, Unit};
use crate::results::{Stats, Verdict};

pub struct Scoreboard<'a> {
    /// Gives the titles and the limits.
    pub summary: &'a Summary<'a>,
    pub rows: Vec<(&'a TrialSummary, Pen)>,
}

impl<'a> Scoreboard<'a> {
    pub fn of(summary: &'a Summary) -> Self {
        let rows = summary.entries.iter().map(|entry| (entry, super::pens::pen(summary, entry)));
        Self { summary, rows: rows.collect() }
    }

    pub fn bar_table(&self, metrics: &[Metric]) -> BarTable {
        let title = if self.summary.goal().is_some() { "Verdict, reason and cost" } else { "Cost" };
        BarTable { remarks_title: Some(title), ..self.bars(metrics) }
    }

    /// For a picture that shows the costs in another panel.
    pub fn bars(&self, metrics: &[Metric]) -> BarTable {
        let row = |&(entry, pen): &(&TrialSummary, Pen)| {
            let colour = match entry.trial.verdict {
                Some(Verdict::Pass) => GOOD,
                Some(Verdict::Fail) => BAD,
                _ => UNSURE,
            };
            let name = entry.label.clone();
            let verdict = (entry.trial.verdict.map_or("", Verdict::word), colour);
            Row { trial: entry.index, name, pen, verdict, remarks: entry.remarks() }
        };
        BarTable {
            rows: self.rows.iter().map(row).collect(),
            figures: metrics.iter().map(|&metric| self.figure(metric)).collect(),
            remarks_title: None,
        }
    }

    fn figure(&self, metric: Metric) -> Bars {
        let title = metric.title(self.summary);
        let bar = |&(entry, _): &(&TrialSummary, Pen)| Bar {
            value: metric.of(entry),
            spread: metric.spread(entry),
            label: match entry.least_headroom().headroom.filter(|_| metric == Metric::Headroom) {
                Some(scale) => format!("{} ({})", metric.label(entry), metric.show(scale)),
                None => metric.label(entry),
            },
            tip: format!("{} · {title}: {}", entry.label, metric.label_with_spread(entry)),
            rest: match metric {
                Metric::Served => unserved(entry.stats()),
                Metric::GroupServed(index) => {
                    entry.trial.groups.get(index).map_or(vec![], |group| unserved(&group.stats))
                }
                _ => Vec::new(),
            },
        };
        let bars: Vec<Bar> = self.rows.iter().map(bar).collect();
        let limit = limit(self.summary, metric);
        let ends = bars.iter().flat_map(|bar| [bar.value, bar.spread.map(|spread| spread.1)]);
        let shares = metric.unit() == Unit::Share;
        let ends = ends.chain([limit.map(|limit| limit.value), shares.then_some(1.0)]);
        Bars { title, axis: Axis::fitting(ends.flatten(), metric.unit()), limit, shares, bars }
    }
}

pub fn limit(summary: &Summary, metric: Metric) -> Option<Limit> {
    metric.limit(summary).map(|(value, label)| Limit { value, label })
}

fn unserved(stats: &Stats) -> Vec<Rest> {
    // Timeouts and failures share a bar, called "timed out" if failures are under 1% of it.
    let lost = if stats.failed * 100 <= stats.timed_out { "timed out" } else { "failed" };
    let parts = [(stats.shed, "shed", SHED), (stats.timed_out + stats.failed, lost, LOST)];
    let rest = |(count, word, colour)| {
        let share = stats.share(count).filter(|&share| share > 0.0)?;
        Some(Rest { share, colour, labels: [format!("{} {word}", percent(share)), percent(share)] })
    };
    parts.into_iter().filter_map(rest).collect()
}
