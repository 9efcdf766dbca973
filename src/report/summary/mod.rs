//! What a run shows, in figures and words. Every output is a rendering of this.

mod changes;
mod cost;
mod headline;
mod improvement;
pub mod latency;
mod metric;
mod reason;
mod subtitle;
mod trial;
mod unit;

pub use headline::Headline;
pub use improvement::improvements;
pub use metric::Metric;
pub use reason::{chain, figure, name};
pub use trial::TrialSummary;
pub use unit::Unit;

use crate::base::grouped;
use crate::results::{Audience, NodeStats, Phase, Role, Run, Slo, Trial, Verdict};

pub struct Summary<'a> {
    pub run: &'a Run,
    pub entries: Vec<TrialSummary>,
    /// The phase that the figures are taken from, unless the run has only one.
    pub focus: Option<String>,
}

impl<'a> Summary<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self::focused(run, None)
    }

    /// With the figures of the phase called `wanted`, if the run has one.
    pub fn focused(run: &'a Run, wanted: Option<&str>) -> Self {
        let wanted = run.trials.first().and_then(|trial| {
            Some((trial, trial.measured_phases().find(|phase| Some(&*phase.name) == wanted)?))
        });
        let deciding = wanted.or_else(|| deciding_phase(&run.trials));
        let name = deciding.map(|(_, phase)| phase.name.as_str());
        let rounds = run.rounds().into_iter().enumerate();
        let mut entries: Vec<TrialSummary> =
            rounds.map(|(index, rounds)| TrialSummary::pool(index, &rounds, name)).collect();
        // A model's costs are against the first model.
        let models = entries.partition_point(|entry| !entry.is_service());
        let before = |entry: &TrialSummary| {
            before(if entry.is_service() { &entries } else { &entries[..models] })
        };
        let costs: Vec<_> =
            entries.iter().filter_map(|it| Some(cost::of(it, before(it)?))).collect();
        entries.iter_mut().zip(costs).for_each(|(entry, costs)| entry.costs = costs);
        let several = deciding.is_some_and(|(trial, _)| trial.measured_phases().count() > 1);
        Self { run, entries, focus: name.filter(|_| several).map(str::to_owned) }
    }

    /// The run's name, marked if the run is incomplete.
    pub fn run_name(&self) -> String {
        self.run.name.clone() + if self.run.complete { "" } else { " (incomplete)" }
    }

    /// The entry that the others are compared with.
    pub fn before(&self) -> Option<&TrialSummary> {
        before(&self.entries)
    }

    pub fn goal(&self) -> Option<&Slo> {
        self.before()?.trial.goal.as_ref()
    }

    /// Whose requests the goal, and so the leading figures, are about.
    pub fn audience(&self) -> Audience {
        self.goal().map(|goal| goal.of).unwrap_or_default()
    }

    /// The words that tie a title to the audience.
    pub fn of_audience(&self) -> &'static str {
        match self.audience() {
            Audience::All => "",
            Audience::Hot => " of hot requests",
            Audience::Bystanders => " of bystanders",
        }
    }

    /// The words that tie a title to the phase in focus.
    pub fn during(&self) -> String {
        self.focus.as_ref().map(|phase| format!(" during “{phase}”")).unwrap_or_default()
    }

    /// The words that say that a figure is not for the phase in focus alone.
    pub fn overall(&self) -> &'static str {
        if self.focus.is_some() { ", all phases" } else { "" }
    }

    /// The entries by name: in a sweep, each name has one for every value, or else just one.
    pub fn series(&self) -> Vec<Vec<&TrialSummary>> {
        grouped(&self.entries, |a, b| a.trial.name == b.trial.name)
    }

    /// Each distinct warning, after the trials that it is about.
    pub fn warnings(&self) -> Vec<String> {
        let all = self.entries.iter().flat_map(|entry| {
            entry.trial.warnings.iter().map(|warning| (warning.to_string(), entry.label.as_str()))
        });
        let line = |same: Vec<(String, &str)>| {
            let text = &same[0].0;
            let labels: Vec<&str> = same.iter().map(|&(_, label)| label).collect();
            if labels.len() == self.entries.len() {
                text.clone()
            } else {
                format!("{}: {text}", labels.join(", "))
            }
        };
        grouped(all, |a, b| a.0 == b.0).into_iter().map(line).collect()
    }
}

/// The first real service, or else the first entry that keeps to the scenario's load, faults and
/// goal, or else the first of all.
fn before(entries: &[TrialSummary]) -> Option<&TrialSummary> {
    let service = entries.iter().find(|entry| entry.is_service());
    service.or(entries.iter().find(|entry| !entry.changes_terms())).or(entries.first())
}

/// The worst phase of the first trial with a bad one, or else the busiest phase of the first trial.
/// Real services come first.
fn deciding_phase(trials: &[Trial]) -> Option<(&Trial, &Phase)> {
    let mut trials = Vec::from_iter(trials);
    trials.sort_by_key(|trial| trial.service.is_none());
    let harm = |trial: &Trial, phase: &Phase| {
        let stats = phase.of(trial.audience());
        let unmet = stats.missed_goal.max(stats.unserved());
        let share = stats.share(unmet).unwrap_or(0.0);
        match &trial.goal {
            Some(goal) => (goal.verdict(stats) != Verdict::Pass).then_some(share),
            None => (share > 0.01).then_some(share),
        }
    };
    let worst = trials.iter().find_map(|&trial| {
        let harmed = trial.measured_phases().filter_map(|phase| Some((harm(trial, phase)?, phase)));
        Some((trial, harmed.max_by(|a, b| a.0.total_cmp(&b.0))?.1))
    });
    worst.or_else(|| {
        let trial = *trials.first()?;
        let judged = trial.measured_phases().filter(|it| it.of(trial.audience()).offered > 0);
        Some((
            trial,
            judged.max_by(|a, b| a.peak().total_cmp(&b.peak())).or(trial.busiest_phase())?,
        ))
    })
}

/// The least and the most of `values`.
pub fn range(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

pub fn role(node: &NodeStats) -> &'static str {
    if node.role == Role::Primary { "primary" } else { "replica" }
}

/// `a`, `a and b`, `a, b and c`; a long list ends in a count.
pub fn list(items: &[impl AsRef<str>]) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.as_slice() {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [_, _, _, _, _, _, ..] => format!("{} and {} more", items[..4].join(", "), items.len() - 4),
        [rest @ .., last] => format!("{} and {last}", rest.join(", ")),
    }
}
