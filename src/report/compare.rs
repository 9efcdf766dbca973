//! Two runs side by side, trial by trial.

use std::path::Path;

use super::charts::Scoreboard;
use super::draw::{Pen, Picture};
use super::summary::{Metric, Summary, TrialSummary, improvements, list};
use super::tables::{Cell, Table, overview_cells, overview_columns};
use super::{Error, files, terminal};
use crate::base::figures::rate;
use crate::results::{Phase, Run};

pub struct Comparison<'a> {
    before: Summary<'a>,
    after: Summary<'a>,
}

/// One trial in the two runs.
type Pair<'a> = (Option<&'a TrialSummary>, Option<&'a TrialSummary>);

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Before,
    After,
}

impl Side {
    fn word(self) -> &'static str {
        if self == Self::Before { "before" } else { "after" }
    }
}

impl<'a> Comparison<'a> {
    pub fn new(before: &'a Run, after: &'a Run) -> Self {
        let before = Summary::new(before);
        let after = Summary::focused(after, before.focus.as_deref());
        Self { before, after }
    }

    /// The comparison as a terminal shows it.
    pub fn table(&self) -> String {
        let metrics = self.metrics();
        let columns =
            [vec!["trial".into(), "run".into()], overview_columns(&self.before, &metrics)].concat();
        let mut table = Table::new(format!("Trials{}", self.before.during()), &columns);
        for (index, side, entry) in self.rows() {
            let names = [entry.label.clone(), side.word().into()].map(Cell::from);
            table.push(index, names.into_iter().chain(overview_cells(entry, &metrics)));
        }
        let notes = self.differences().into_iter().map(|note| format!("warning: {note}"));
        terminal::sections(&self.headline(), &self.subtitle(), table.finished().into_iter(), notes)
    }

    /// Writes `compare.png` in `dir`.
    pub fn write(&self, dir: &Path) -> Result<(), Error> {
        files::save(dir, &[("compare.png".into(), self.picture().png())])
    }

    pub(super) fn picture(&self) -> Picture {
        let named = |(index, side, entry): (usize, Side, &TrialSummary)| {
            let label = format!("{}, {}", entry.label, side.word());
            let pen = if side == Side::Before { Pen::nth(index).faded() } else { Pen::nth(index) };
            (TrialSummary { label, ..entry.clone() }, pen)
        };
        let entries: Vec<(TrialSummary, Pen)> = self.rows().into_iter().map(named).collect();
        let rows = entries.iter().map(|(entry, pen)| (entry, *pen)).collect();
        let mut picture =
            Picture::new("compare", self.headline(), self.differences().join(" "), self.subtitle());
        // One line cannot mark what a node can serve in both runs, if that changed.
        let mut metrics = self.metrics();
        let comparable = Metric::Peak.limit(&self.before) == Metric::Peak.limit(&self.after);
        metrics.retain(|&metric| metric != Metric::Peak || comparable);
        picture.row(&[&Scoreboard { summary: &self.after, rows }.bar_table(&metrics)]);
        picture
    }

    fn metrics(&self) -> Vec<Metric> {
        let mut metrics = self.after.leading_metrics();
        metrics.push(Metric::Peak);
        metrics.truncate(3);
        metrics
    }

    /// Trials pair up by name. Two runs of one trial each pair up whatever their names.
    fn pairs(&self) -> Vec<Pair<'_>> {
        let (before, after) = (&self.before.entries, &self.after.entries);
        if let ([before], [after]) = (before.as_slice(), after.as_slice()) {
            return vec![(Some(before), Some(after))];
        }
        let kept =
            before.iter().map(|old| (Some(old), after.iter().find(|e| e.label == old.label)));
        let added = after.iter().filter(|new| before.iter().all(|old| old.label != new.label));
        kept.chain(added.map(|new| (None, Some(new)))).collect()
    }

    fn rows(&self) -> Vec<(usize, Side, &TrialSummary)> {
        let sides = self.pairs().into_iter().enumerate().flat_map(|(index, (before, after))| {
            [
                before.map(|entry| (index, Side::Before, entry)),
                after.map(|entry| (index, Side::After, entry)),
            ]
        });
        sides.flatten().collect()
    }

    fn headline(&self) -> String {
        let pairs: Vec<_> =
            self.pairs().into_iter().filter_map(|(old, new)| old.zip(new)).collect();
        let those = |test: &dyn Fn(&TrialSummary, &TrialSummary) -> bool, one: &str, many: &str| {
            let found = pairs.iter().filter(|(old, new)| test(old, new));
            let names: Vec<String> = found.map(|(_, new)| new.mention()).collect();
            let verb = if names.len() == 1 { one } else { many };
            (!names.is_empty()).then(|| format!("{} {verb}", list(&names)))
        };
        let now_fails = |a: &TrialSummary, b: &TrialSummary| a.passes() && b.fails();
        let improved = |a: &TrialSummary, b: &TrialSummary| !improvements(a, b).is_empty();
        let same_verdict =
            |a: &TrialSummary, b: &TrialSummary| !now_fails(a, b) && !now_fails(b, a);
        let moved = |a: &TrialSummary, b: &TrialSummary| {
            (same_verdict(a, b) && improved(a, b), same_verdict(a, b) && improved(b, a))
        };
        let changes = [
            those(&now_fails, "no longer meets the goal", "no longer meet the goal"),
            those(&|old, new| now_fails(new, old), "now meets the goal", "now meet the goal"),
            those(&|old, new| moved(old, new) == (false, true), "does worse", "do worse"),
            those(&|old, new| moved(old, new) == (true, false), "does better", "do better"),
            those(
                &|old, new| moved(old, new) == (true, true),
                "shows mixed changes",
                "show mixed changes",
            ),
        ];
        let changes = match changes.into_iter().flatten().collect::<Vec<_>>().join("; ") {
            _ if pairs.is_empty() => "the runs have no trial in common".into(),
            changes if changes.is_empty() => "no trial clearly differs".into(),
            changes => changes,
        };
        format!("{}, before and after: {changes}", self.after.run.name)
    }

    fn subtitle(&self) -> String {
        match (self.before.subtitle(), self.after.subtitle()) {
            (before, after) if before == after => before,
            (before, after) => format!("Before: {before} After: {after}"),
        }
    }

    /// Why the two runs may not be like for like.
    fn differences(&self) -> Vec<String> {
        let (before, after) = (self.before.run, self.after.run);
        let parts = ["keys", "phases", "faults"].into_iter();
        let changed: Vec<&str> =
            parts.filter(|p| before.scenario[p] != after.scenario[p]).collect();
        let changed =
            (!changed.is_empty()).then(|| format!("the scenarios' {} differ", list(&changed)));
        let reasons: Vec<String> = self.rate_difference().into_iter().chain(changed).collect();
        let loads = (!reasons.is_empty()).then(|| {
            format!("The loads differ, so this is not like for like: {}.", reasons.join("; "))
        });
        let goals = (self.before.goal() != self.after.goal()).then(|| "The goals differ.".into());
        let cut =
            [("first", before), ("second", after)].into_iter().filter(|(_, run)| !run.complete);
        let cut = cut.map(|(which, _)| format!("The {which} run is incomplete."));
        loads.into_iter().chain(goals).chain(cut).collect()
    }

    fn rate_difference(&self) -> Option<String> {
        let (old, new) = (self.before.entries.first()?, self.after.entries.first()?);
        let offered =
            |entry: &TrialSummary, phase: &Phase| entry.rate(phase.stats.offered, phase.duration_s);
        let phases = old.trial.measured_phases().zip(new.trial.measured_phases());
        let differing = phases.filter(|(a, b)| {
            // Random arrivals differ by chance, by about the root of their number.
            let chance = 4.0 / (a.stats.offered.max(1) as f64).sqrt();
            !a.closed_loop && (offered(new, b) / offered(old, a) - 1.0).abs() > chance.max(0.03)
        });
        let (a, b) = differing.max_by_key(|(a, _)| a.stats.offered)?;
        let (from, to) = (rate(offered(old, a)), rate(offered(new, b)));
        Some(format!("“{}” was offered {from} before and {to} after", a.name))
    }
}
