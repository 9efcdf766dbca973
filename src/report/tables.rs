//! The tables of a report, which the terminal, Markdown and the page each format in their own way.

use super::summary::{Metric, Summary, TrialSummary, chain, figure, latency, name, role};
use crate::base::distinct;
use crate::base::figures::{bytes, count, millis, percent, rate, seconds};
use crate::base::text::plain;
use crate::results::{Clause, Fault, NodeStats, Phase, SlowRequest, Stats, TopKey, Verdict};

pub struct Table {
    pub title: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

pub struct Column {
    pub name: String,
    /// Figures line up on the right.
    pub figure: bool,
    /// Prose gets more width, and wraps.
    pub prose: bool,
}

pub struct Row {
    /// The index of its trial, by which the page hides it.
    pub trial: usize,
    pub cells: Vec<Cell>,
}

pub struct Cell {
    pub text: String,
    /// Set if the cell shows a verdict, which gives it its colour.
    pub verdict: Option<Verdict>,
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text: plain(&text), verdict: None }
    }
}

impl From<Option<Verdict>> for Cell {
    fn from(verdict: Option<Verdict>) -> Self {
        Self { text: verdict.map_or("", Verdict::word).into(), verdict }
    }
}

impl Table {
    /// The name of a column of figures starts with `#`, and that of a column of prose with `~`.
    pub fn new(title: impl Into<String>, columns: &[impl AsRef<str>]) -> Self {
        let column = |name: &str| Column {
            name: plain(name.trim_start_matches(['#', '~'])),
            prose: name.starts_with('~'),
            figure: name.starts_with('#'),
        };
        let columns = columns.iter().map(|name| column(name.as_ref())).collect();
        Self { title: plain(&title.into()), columns, rows: Vec::new() }
    }

    pub fn push(&mut self, trial: usize, cells: impl IntoIterator<Item: Into<Cell>>) {
        self.rows.push(Row { trial, cells: cells.into_iter().map(Into::into).collect() });
    }

    /// The table less the columns that are blank in every row; nothing if it has no rows.
    pub fn finished(mut self) -> Option<Self> {
        for at in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row.cells[at].text.is_empty()) {
                self.columns.remove(at);
                self.rows.iter_mut().for_each(|row| drop(row.cells.remove(at)));
            }
        }
        (!self.rows.is_empty()).then_some(self)
    }
}

/// A table whose first column names the trial, with any number of rows for each.
fn by_trial<'a, C: Into<Cell>, Rows: IntoIterator<Item = Vec<C>>>(
    summary: &'a Summary,
    title: &str,
    columns: &[&str],
    rows: impl Fn(&'a TrialSummary) -> Rows,
) -> Option<Table> {
    let mut table = Table::new(title, &[&["trial"], columns].concat());
    for entry in &summary.entries {
        for cells in rows(entry) {
            let label = Cell::from(entry.label.clone());
            table.push(entry.index, [label].into_iter().chain(cells.into_iter().map(Into::into)));
        }
    }
    table.finished()
}

fn or_dash(value: Option<f64>, show: fn(f64) -> String) -> String {
    value.map_or_else(|| "–".into(), show)
}

fn percentile(entry: &TrialSummary, clause: Clause, stats: &Stats) -> String {
    or_dash(latency::at(clause, stats, entry.trial.goal.as_ref()), |ms| Metric::P99.show(ms))
}

const STATS: [&str; 9] =
    ["#offered", "#served", "#shed", "#timed out", "#failed", "#stale", "#p50", "#p99", "#max"];

fn stats_cells(entry: &TrialSummary, stats: &Stats) -> Vec<String> {
    let share = |count| stats.share(count).filter(|_| count > 0).map(percent).unwrap_or_default();
    let stale = stats.stale.filter(|&stale| stale > 0 && stats.ok > 0);
    let mut cells = vec![count(entry.per_round(stats.offered)), or_dash(stats.success(), percent)];
    cells.extend([stats.shed, stats.timed_out, stats.failed].map(share));
    cells.push(stale.map(|stale| percent(stale as f64 / stats.ok as f64)).unwrap_or_default());
    cells.extend([Clause::P50, Clause::P99].map(|clause| percentile(entry, clause, stats)));
    cells.push(or_dash(stats.latency_ms.max, millis));
    cells
}

/// Each trial's leading figures, its verdict, the reason for that and its costs.
pub fn overview(summary: &Summary) -> Option<Table> {
    let mut metrics = summary.leading_metrics();
    metrics.push(Metric::Peak);
    let columns = overview_columns(summary, &metrics);
    let columns: Vec<&str> = columns.iter().map(String::as_str).collect();
    let title = format!("Trials{}", summary.during());
    by_trial(summary, &title, &columns, |entry| [overview_cells(entry, &metrics)])
}

pub fn overview_columns(summary: &Summary, metrics: &[Metric]) -> Vec<String> {
    let figures = metrics.iter().map(|metric| format!("#{}", metric.heading(summary)));
    figures.chain(["verdict".into(), "~reason and cost".into()]).collect()
}

pub fn overview_cells(entry: &TrialSummary, metrics: &[Metric]) -> Vec<Cell> {
    let figures = metrics.iter().map(|metric| metric.label_with_spread(entry).into());
    figures.chain([entry.trial.verdict.into(), entry.remarks().join("; ").into()]).collect()
}

/// The tables that only some scenarios have, such as faults and audits.
pub fn findings(summary: &Summary) -> Vec<Table> {
    let tables = [groups, service, origin, faults, stock, counters, detection];
    tables.into_iter().filter_map(|table| table(summary)).collect()
}

/// The tables for looking things up.
pub fn details(summary: &Summary) -> Vec<Table> {
    let tables =
        [phases(summary), audiences(summary), nodes(summary), errors(summary), top_keys(summary)];
    tables.into_iter().chain([slowest(summary, usize::MAX)]).flatten().collect()
}

fn groups(summary: &Summary) -> Option<Table> {
    let columns = ["group", "#offered", "#served", "#p99", "#origin queries"];
    by_trial(summary, &format!("Key groups{}", summary.overall()), &columns, |entry| {
        let groups = entry.trial.groups.iter().filter(|_| entry.trial.groups.len() > 1);
        groups.map(|group| {
            let queries =
                entry.trial.origin.as_ref().map(|_| entry.per_round(group.origin_queries));
            vec![
                group.name.clone(),
                count(entry.per_round(group.stats.offered)),
                or_dash(group.stats.success(), percent),
                percentile(entry, Clause::P99, &group.stats),
                queries.map(count).unwrap_or_default(),
            ]
        })
    })
}

fn counts<const N: usize>(entry: &TrialSummary, numbers: [u64; N]) -> Vec<String> {
    numbers.map(|number| count(entry.per_round(number))).into()
}

fn service(summary: &Summary) -> Option<Table> {
    let columns = ["#requests", "#CPU", "#writes made beside it", "~errors"];
    by_trial(summary, "Services, all phases but warm-ups", &columns, |entry| {
        let service = entry.trial.service.as_ref()?;
        let rounds = entry.each_round().iter();
        let cpu = rounds.map(|it| Some(it.trial.service.as_ref()?.readings.last()?.cpu_s));
        let errors = entry.trial.errors.iter();
        let errors =
            errors.map(|(error, &number)| format!("{error} ({})", count(entry.per_round(number))));
        Some(vec![
            count(entry.per_round(entry.trial.total.offered)),
            or_dash(
                cpu.sum::<Option<f64>>().map(|it| it / entry.each_round().len() as f64),
                seconds,
            ),
            count(entry.per_round(service.direct_writes)),
            errors.collect::<Vec<_>>().join(", "),
        ])
    })
}

fn origin(summary: &Summary) -> Option<Table> {
    by_trial(
        summary,
        &format!("Origin{}", summary.overall()),
        &["#queries", "#most in use", "#most waiting", "#pool"],
        |entry| {
            entry.trial.origin.as_ref().map(|origin| {
                let used = [origin.queries, origin.peak_in_use.into(), origin.peak_waiting.into()];
                [counts(entry, used), vec![count(origin.connections.into())]].concat()
            })
        },
    )
}

fn faults(summary: &Summary) -> Option<Table> {
    by_trial(summary, "Faults", &["fault", "#from", "#until", "#time to recover"], |entry| {
        entry.trial.faults.iter().map(|fault: &Fault| {
            let rounds = entry.each_round().iter().flat_map(|round| &round.trial.faults);
            let times = rounds.filter(|seen| seen.is_like(fault)).map(|seen| seen.recovery_s);
            let longest = times.map(|time| time.unwrap_or(f64::INFINITY)).fold(0.0, f64::max);
            vec![
                fault.label.clone() + if fault.planned { "" } else { " (unplanned)" },
                format!("{:.1} s", fault.start_s),
                fault.end_s.map_or_else(|| "the end".into(), |end| format!("{end:.1} s")),
                Metric::Recovery.show(longest),
            ]
        })
    })
}

fn stock(summary: &Summary) -> Option<Table> {
    let columns = [
        "#units",
        "#sold",
        "#oversold",
        "#left",
        "#stranded",
        "#false sell-outs",
        "#unknown",
        "#lost",
        "#doubled",
        "#returned",
    ];
    by_trial(summary, "Stock audit", &columns, |entry| {
        entry.trial.stock.as_ref().map(|s| {
            let sales = counts(entry, [s.units, s.sold, s.oversold, s.remaining, s.stranded]);
            [
                sales,
                counts(
                    entry,
                    [s.false_sellouts, s.unknown, s.lost_writes, s.doubled_writes, s.returned],
                ),
            ]
            .concat()
        })
    })
}

fn counters(summary: &Summary) -> Option<Table> {
    let columns = ["#acknowledged", "#in Redis", "#unknown", "#lost", "#doubled"];
    by_trial(summary, "Counter audit", &columns, |entry| {
        let audit = entry.trial.counters.as_ref();
        audit.map(|c| {
            counts(entry, [c.acknowledged, c.stored, c.unknown, c.lost_writes, c.doubled_writes])
        })
    })
}

fn detection(summary: &Summary) -> Option<Table> {
    let columns = [
        "detector",
        "#keys found",
        "#slowest",
        "#precision",
        "#recall",
        "#commands",
        "#messages",
        "#traffic",
    ];
    by_trial(summary, "Detection", &columns, |entry| {
        entry.trial.detection.as_ref().map(|detection| {
            let found = detection.onsets.iter().filter_map(|onset| onset.found_after_s);
            vec![
                detection.detector.clone(),
                format!("{} of {}", found.clone().count(), detection.onsets.len()),
                or_dash(found.reduce(f64::max), seconds),
                Metric::Precision.label(entry),
                Metric::Recall.label(entry),
                count(entry.per_round(detection.commands)),
                count(entry.per_round(detection.messages)),
                bytes(entry.per_round(detection.bytes + detection.message_bytes)),
            ]
        })
    })
}

fn phases(summary: &Summary) -> Option<Table> {
    by_trial(
        summary,
        "Phases",
        &[&["phase"], &STATS[..], &["verdict", "~missed", "~bottleneck"]].concat(),
        |entry| {
            entry.trial.phases.iter().enumerate().map(|(index, phase): (usize, &Phase)| {
                let verdict: Cell = if phase.warmup {
                    "warm-up".to_owned().into()
                } else {
                    let rounds = entry.each_round().iter().map(|round| &round.trial);
                    rounds.filter_map(|it| it.verdict_in(it.phases.get(index)?)).min().into()
                };
                let texts =
                    [phase.name.clone()].into_iter().chain(stats_cells(entry, &phase.stats));
                let breaches = entry.each_round().iter().flat_map(|round| &round.trial.breaches);
                let own = breaches.filter(|breach| breach.phase.as_ref() == Some(&phase.name));
                let missed: Vec<_> = distinct(own, |a, b| a.clause == b.clause)
                    .into_iter()
                    .map(|breach| format!("{} ({})", name(breach.clause), figure(breach)))
                    .collect();
                let filled = chain(&entry.trial.bottlenecks(phase)).unwrap_or_default();
                let remarks = [verdict, missed.join(", ").into(), filled.into()];
                texts.map(Cell::from).chain(remarks).collect()
            })
        },
    )
}

fn audiences(summary: &Summary) -> Option<Table> {
    let columns = [&["requests"], &STATS[..]].concat();
    by_trial(summary, "Hot requests and bystanders, over all phases", &columns, |entry| {
        let trial = &entry.trial;
        [("all", &trial.total), ("hot", &trial.hot), ("bystanders", &trial.bystanders)]
            .map(|(name, stats)| [vec![name.into()], stats_cells(entry, stats)].concat())
    })
}

fn nodes(summary: &Summary) -> Option<Table> {
    let columns = ["node", "#shard", "role", "#demand", "#at its peak", "#sent", "#traffic"];
    let own = ["#CPU", "#most memory", "#evicted", "#new connections", "#in", "#out"];
    by_trial(summary, "Nodes", &[&columns[..], &own].concat(), |entry| {
        entry.trial.nodes.iter().enumerate().map(|(index, node): (usize, &NodeStats)| {
            let during =
                |phase: &Phase| Some(entry.rate(*phase.demand.get(index)?, phase.duration_s));
            let usage = node.usage.unwrap_or_default();
            let per_round = |figure: Option<u64>, show: fn(u64) -> String| {
                figure.map(|figure| show(entry.per_round(figure))).unwrap_or_default()
            };
            let out_of = |used: Option<String>, limit: Option<String>| {
                used.map(|used| limit.map_or(used.clone(), |limit| format!("{used} of {limit}")))
            };
            let cpu =
                |time: Option<f64>| time.map(|it| seconds(it / entry.each_round().len() as f64));
            vec![
                node.address.clone(),
                node.shard.to_string(),
                role(node).into(),
                count(entry.per_round(node.demand)),
                or_dash(entry.trial.measured_phases().filter_map(during).reduce(f64::max), rate),
                count(entry.per_round(node.commands)),
                bytes(entry.per_round(node.bytes)),
                out_of(cpu(usage.cpu_s), cpu(usage.cpu_allowed_s)).unwrap_or_default(),
                out_of(usage.peak_memory.map(bytes), usage.maxmemory.map(bytes))
                    .unwrap_or_default(),
                per_round(usage.evictions, count),
                per_round(usage.connections, count),
                per_round(usage.bytes_in, bytes),
                per_round(usage.bytes_out, bytes),
            ]
        })
    })
}

fn errors(summary: &Summary) -> Option<Table> {
    by_trial(summary, "Errors", &["error", "#requests"], |entry| {
        let errors = entry.trial.errors.iter();
        errors.map(|(error, &number)| vec![error.clone(), count(entry.per_round(number))])
    })
}

/// The first trial's: every trial is offered the same keys.
pub fn top_keys(summary: &Summary) -> Option<Table> {
    let first = summary.entries.first()?;
    let mut table = Table::new(
        format!("Top keys in {}", first.label),
        &["key", "#requests", "#share", "#shard"],
    );
    for TopKey { key, requests, shard, .. } in &first.trial.top_keys {
        let share = or_dash(first.trial.total.share(*requests), percent);
        let cells = [key.clone(), count(first.per_round(*requests)), share, shard.to_string()];
        table.push(first.index, cells);
    }
    table.finished()
}

/// At most `each` requests of each trial.
pub fn slowest(summary: &Summary, each: usize) -> Option<Table> {
    let columns = [
        "id", "key", "hot", "request", "#due", "outcome", "#latency", "#limiter", "#pool",
        "#Redis", "#lock", "#origin",
    ];
    by_trial(summary, "Slowest requests", &columns, |entry| {
        entry.trial.slowest.iter().take(each).map(|request: &SlowRequest| {
            let SlowRequest { limiter_ms, pool_ms, redis_ms, lock_ms, origin_ms, .. } = *request;
            let mut cells = vec![
                request.id.clone(),
                request.key.clone(),
                if request.hot { "hot" } else { "" }.into(),
                if request.write { "write" } else { "read" }.into(),
                format!("{:.3} s", request.due_s),
                request.outcome.clone(),
            ];
            let times = [request.latency_ms, limiter_ms, pool_ms, redis_ms, lock_ms, origin_ms];
            cells.extend(times.map(millis));
            cells
        })
    })
}
