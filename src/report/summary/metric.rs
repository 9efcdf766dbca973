//! The figures by which trials are compared, each defined once.

use super::{Summary, TrialSummary, Unit, latency, range};
use crate::base::figures::{digits, percent, rate};
use crate::results::{Audience, Clause, Trial};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Served,
    /// Of the key group at this index, over all phases.
    GroupServed(usize),
    Shed,
    /// Each percentile is infinite where failures would make it look fast.
    P50,
    P99,
    P999,
    Peak,
    Skew,
    Stale,
    Oldest,
    OriginQueries,
    OriginPool,
    /// The longest over all faults; infinite if service did not recover.
    Recovery,
    Sold,
    Oversold,
    /// The longest over all onsets; infinite if a hot key was never found.
    Detection,
    Precision,
    Recall,
    DetectorCommands,
    /// Zero if no scale met the goal.
    Headroom,
    WriteFanOut,
    ReadFanOut,
    /// Of the reads that reached an app with an L1 cache, over all phases.
    L1Hits,
    AppMemory,
    Nodes,
}

impl Metric {
    pub fn of(self, entry: &TrialSummary) -> Option<f64> {
        let trial = &entry.trial;
        let stats = entry.stats();
        let all = &entry.phase.stats;
        let each = |count: u64| entry.per_round(count) as f64;
        let ratio = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        let longest = |times: &mut dyn Iterator<Item = Option<f64>>| {
            times.map(|time| time.unwrap_or(f64::INFINITY)).reduce(f64::max)
        };
        let costs = &trial.costs;
        let rounds = entry.each_round().iter();
        match self {
            Self::Served => stats.success(),
            Self::GroupServed(index) => trial.groups.get(index)?.stats.success(),
            Self::Shed => all.share(all.shed),
            Self::P50 | Self::P99 | Self::P999 => {
                latency::at(self.clause()?, stats, trial.goal.as_ref())
            }
            Self::Peak if !entry.used_redis() => None,
            Self::Peak => {
                Some(entry.rate(*entry.phase.demand.iter().max()?, entry.phase.duration_s))
            }
            Self::Skew => trial.skew_in(&entry.phase),
            Self::Stale => ratio(all.stale?, all.ok),
            Self::Oldest => oldest(trial),
            Self::OriginQueries => Some(each(trial.origin.as_ref()?.queries)),
            Self::OriginPool => Some(each(trial.origin.as_ref()?.peak_in_use.into())),
            Self::Recovery => {
                longest(&mut rounds.flat_map(|r| &r.trial.faults).map(|fault| fault.recovery_s))
            }
            Self::Sold => Some(each(trial.stock.as_ref()?.sold)),
            Self::Oversold => Some(each(trial.stock.as_ref()?.oversold)),
            Self::Detection => {
                longest(&mut trial.detection.as_ref()?.onsets.iter().map(|o| o.found_after_s))
            }
            Self::Precision => trial.detection.as_ref()?.precision,
            Self::Recall => trial.detection.as_ref()?.recall,
            Self::DetectorCommands => {
                trial.detection.as_ref().map(|it| each(it.commands + it.messages))
            }
            Self::Headroom => {
                trial.search.as_ref()?;
                Some(entry.least_headroom().headroom.unwrap_or(0.0))
            }
            Self::WriteFanOut => ratio(costs.hot_write_commands, costs.hot_writes),
            Self::ReadFanOut => ratio(costs.hot_read_commands, costs.hot_reads),
            Self::L1Hits => ratio(costs.l1_hits, costs.reads).filter(|_| entry.uses("l1_cache")),
            Self::AppMemory => Some(costs.app_bytes as f64),
            Self::Nodes => Some(trial.nodes.len() as f64),
        }
    }

    /// The least and the most over the rounds, if there are several.
    pub fn spread(self, entry: &TrialSummary) -> Option<(f64, f64)> {
        range(entry.rounds.iter().filter_map(|round| self.of(round)))
    }

    /// Whether the rounds of two entries leave it open which is the better.
    pub fn overlaps(self, a: &TrialSummary, b: &TrialSummary) -> bool {
        self.spread(a).zip(self.spread(b)).is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1)
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::Served | Self::GroupServed(_) | Self::Shed | Self::Stale => Unit::Share,
            Self::Precision | Self::Recall | Self::L1Hits => Unit::Share,
            Self::P50 | Self::P99 | Self::P999 | Self::Oldest => Unit::Millis,
            Self::Recovery | Self::Detection => Unit::Seconds,
            Self::Peak => Unit::PerSecond,
            Self::OriginQueries | Self::OriginPool | Self::DetectorCommands => Unit::Count,
            Self::Sold | Self::Oversold | Self::Nodes => Unit::Count,
            Self::Skew | Self::Headroom | Self::WriteFanOut | Self::ReadFanOut => Unit::Ratio,
            Self::AppMemory => Unit::Bytes,
        }
    }

    /// For a time: what it means if that never came.
    pub fn never(self) -> Option<&'static str> {
        match self {
            Self::Recovery => Some("did not recover"),
            Self::Detection => Some("missed a key"),
            _ => None,
        }
    }

    pub fn show(self, value: f64) -> String {
        if let Some(words) = self.never().filter(|_| value.is_infinite()) {
            return words.into();
        }
        match self {
            Self::Recovery if value == 0.0 => "stayed healthy".into(),
            Self::P50 | Self::P99 | Self::P999 if value.is_infinite() => "failures".into(),
            Self::Oldest if value == 0.0 => "never stale".into(),
            Self::Headroom if value == 0.0 => "no scale passed".into(),
            Self::Headroom => format!("scale {}", digits(value, 3)),
            _ => self.unit().show(value),
        }
    }

    /// The entry's figure in words; a dash if it has none.
    pub fn label(self, entry: &TrialSummary) -> String {
        let Some(value) = self.of(entry) else { return "–".into() };
        let stats = entry.stats();
        let search = entry.least_headroom().search.as_ref();
        if let Some(search) = search.filter(|_| self == Self::Headroom && value > 0.0) {
            let found = search.rate.map_or_else(|| self.show(value), rate);
            return if search.at_least { format!("at least {found}") } else { found };
        }
        let is_latency = self.clause().and_then(Clause::percentile).is_some();
        if is_latency && value.is_infinite() {
            let share = stats.share(stats.failed + stats.timed_out).unwrap_or(0.0);
            let how = if stats.failed > stats.timed_out { "failed" } else { "timed out" };
            return format!("{} {how}", percent(share));
        }
        let figure = match self.bound(entry).filter(|_| self.misses(entry, value)) {
            Some(bound) => self.unit().show_beside(value, bound),
            None => self.show(value),
        };
        match latency::much_shed(stats).filter(|_| is_latency) {
            Some(shed) => format!("{figure} ({} shed)", percent(shed)),
            None => figure,
        }
    }

    /// The clause of a goal that bounds it.
    fn clause(self) -> Option<Clause> {
        match self {
            Self::Served => Some(Clause::Success),
            Self::P50 => Some(Clause::P50),
            Self::P99 => Some(Clause::P99),
            Self::P999 => Some(Clause::P999),
            Self::Oldest => Some(Clause::Staleness),
            _ => None,
        }
    }

    /// What the entry's goal allows this figure.
    pub fn bound(self, entry: &TrialSummary) -> Option<f64> {
        entry.trial.goal.as_ref()?.bound(self.clause()?)
    }

    /// Whether `value` is on the wrong side of that bound.
    pub fn misses(self, entry: &TrialSummary, value: f64) -> bool {
        let goal = entry.trial.goal.as_ref().zip(self.clause());
        goal.is_some_and(|(goal, clause)| goal.misses(clause, value))
    }

    /// The label, with the spread over the rounds.
    pub fn label_with_spread(self, entry: &TrialSummary) -> String {
        match self.spread(entry).map(|(least, most)| (self.show(least), self.show(most))) {
            Some((least, most)) if least != most => {
                format!("{} ({least} to {most})", self.label(entry))
            }
            _ => self.label(entry),
        }
    }

    pub fn title(self, summary: &Summary) -> String {
        let who = match summary.audience() {
            Audience::All => "Requests",
            Audience::Hot => "Hot requests",
            Audience::Bystanders => "Bystanders",
        };
        let whose = summary.of_audience();
        let fixed = match self {
            Self::Served => return format!("{who} served"),
            Self::GroupServed(index) => {
                let group = summary.entries.iter().find_map(|entry| entry.trial.groups.get(index));
                return format!("Served: {}", group.map_or("", |group| &group.name));
            }
            Self::P50 => return format!("Median latency{whose}"),
            Self::P99 => return format!("p99 latency{whose}"),
            Self::P999 => return format!("p99.9 latency{whose}"),
            Self::Shed => "Requests shed",
            Self::Peak => "Busiest node's demand",
            Self::Skew => "Skew: busiest over mean",
            Self::Stale => "Stale answers",
            Self::Oldest => return format!("Oldest answer{}", summary.overall()),
            Self::OriginQueries => return format!("Origin queries{}", summary.overall()),
            Self::OriginPool => return format!("Most connections in use{}", summary.overall()),
            Self::Recovery => "Time to recover",
            Self::Sold => "Units sold",
            Self::Oversold => "Units oversold",
            Self::Detection => "Time to detect",
            Self::Precision => "Precision",
            Self::Recall => "Recall",
            Self::DetectorCommands => "Commands and messages",
            Self::Headroom => "Largest scale that passes",
            Self::WriteFanOut => "Commands per hot write",
            Self::ReadFanOut => "Commands per hot read",
            Self::L1Hits => "L1 hit ratio",
            Self::AppMemory => "Memory per app",
            Self::Nodes => "Nodes",
        };
        fixed.into()
    }

    /// The title, cut down for a column of a table.
    pub fn heading(self, summary: &Summary) -> String {
        match (self, summary.audience()) {
            (Self::Served, Audience::All) => "served".into(),
            (Self::P99, _) => "p99".into(),
            (Self::Peak, _) => "busiest node".into(),
            (Self::Recovery, _) => "recovery".into(),
            (Self::Oversold, _) => "oversold".into(),
            (Self::Headroom, _) => "headroom".into(),
            _ => self.title(summary).to_lowercase(),
        }
    }

    /// The reference line to draw on its chart, and that line's label.
    pub fn limit(self, summary: &Summary) -> Option<(f64, &'static str)> {
        let first = summary.before()?;
        Some(match self {
            Self::P50 | Self::P99 | Self::P999 | Self::Oldest => (self.bound(first)?, "goal"),
            Self::Peak => {
                let limits =
                    |it: &TrialSummary| (it.trial.setup.ops_limit, it.trial.setup.cpu_limit);
                let alike = summary.entries.iter().all(|entry| limits(entry) == limits(first));
                let label =
                    if alike { "what one node can serve" } else { "a node of the first trial" };
                (summary.run.capacity.or(first.trial.setup.ops_limit)?, label)
            }
            Self::OriginPool => (first.trial.origin.as_ref()?.connections.into(), "the pool"),
            _ => return None,
        })
    }
}

/// A cache that met no write was not seen to be fresh.
fn oldest(Trial { total, setup, service, .. }: &Trial) -> Option<f64> {
    let untested = (setup.cached_for_ms > 0.0 || service.is_some()) && total.reads_after_write == 0;
    total.stale.filter(|_| total.ok > 0 && !untested).map(|_| total.stale_age_ms.max.unwrap_or(0.0))
}

impl Summary<'_> {
    /// Whether any trial has this figure.
    pub fn has(&self, metric: Metric) -> bool {
        self.entries.iter().any(|entry| metric.of(entry).is_some())
    }

    /// Whether this figure is above zero in any trial.
    pub fn shows(&self, metric: Metric) -> bool {
        self.entries.iter().any(|entry| metric.of(entry) > Some(0.0))
    }

    /// Success and p99, and the one other figure that this run is most about, if there is one.
    pub fn leading_metrics(&self) -> Vec<Metric> {
        if self.has(Metric::Headroom) {
            return vec![Metric::Headroom, Metric::P99];
        }
        let usual = [Metric::Served, Metric::P99, Metric::Peak];
        let claimed = self.headline().metrics.into_iter().filter(|metric| !usual.contains(metric));
        let aged = self.goal().and_then(|goal| goal.staleness_ms).map(|_| Metric::Oldest);
        let notable =
            [Metric::Oversold, Metric::Recovery, Metric::Detection, Metric::OriginQueries];
        let notable = notable.into_iter().filter(|&metric| self.shows(metric));
        let other = claimed.chain(aged).chain(notable).next();
        [Metric::Served, Metric::P99].into_iter().chain(other).collect()
    }
}
