//! One row of the report: a trial, or all its rounds pooled.

use super::Metric;
use crate::base::figures::{counted, percent};
use crate::results::{Phase, Stats, Trial, Verdict, Warning};

/// Connections for each request.
const CHURN: f64 = 0.05;

#[derive(Clone)]
pub struct TrialSummary {
    /// Its position in the report, by which the page hides it.
    pub index: usize,
    pub label: String,
    /// The sum of the rounds.
    pub trial: Trial,
    /// The phase in focus; empty if the trial never reached it.
    pub phase: Phase,
    /// Empty unless there are several.
    pub rounds: Vec<TrialSummary>,
    pub costs: CostSummary,
}

#[derive(Clone, Default)]
pub struct CostSummary {
    /// The most serious first.
    pub items: Vec<String>,
    /// How it changed the load, the faults, the goal or the design.
    pub terms: Vec<String>,
    /// What to say if there are no items.
    pub otherwise: Vec<String>,
    /// Which of the items is the stale answers.
    pub staleness: Option<usize>,
}

impl TrialSummary {
    pub(super) fn pool(index: usize, rounds: &[&Trial], focus: Option<&str>) -> Self {
        let single = |trial: Trial| {
            let phase = trial.measured_phases().find(|phase| Some(phase.name.as_str()) == focus);
            let phase = phase.cloned().unwrap_or_default();
            Self {
                index,
                label: trial.label(),
                phase,
                trial,
                rounds: vec![],
                costs: CostSummary::default(),
            }
        };
        // A round that was cut short would drag the figures of the whole ones down.
        let whole: Vec<&Trial> = rounds.iter().copied().filter(|trial| trial.complete).collect();
        if whole.len() < 2 {
            return single((*whole.first().unwrap_or(&rounds[0])).clone());
        }
        let mut pooled = whole[0].plus(whole[1..].iter().copied());
        pooled.verdict =
            pooled.verdict.map(|_| Verdict::all(whole.iter().filter_map(|t| t.verdict)));
        let rounds = whole.iter().map(|&trial| single(trial.clone())).collect();
        Self { rounds, ..single(pooled) }
    }

    /// The rounds, or itself if it is the only one.
    pub fn each_round(&self) -> &[Self] {
        if self.rounds.is_empty() { std::slice::from_ref(self) } else { &self.rounds }
    }

    /// A count of the pooled trial, per round. Rounded up, so that no harm becomes zero.
    pub fn per_round(&self, count: u64) -> u64 {
        count.div_ceil(self.each_round().len() as u64)
    }

    /// A count of the pooled trial over `seconds`, per round and second.
    pub fn rate(&self, count: u64, seconds: f64) -> f64 {
        if seconds > 0.0 { count as f64 / seconds / self.each_round().len() as f64 } else { 0.0 }
    }

    /// The requests that the goal is about, in the phase in focus.
    pub fn stats(&self) -> &Stats {
        self.phase.of(self.trial.audience())
    }

    /// The round that held the least load: only that headroom is true of every round.
    pub fn least_headroom(&self) -> &Trial {
        let scale = |trial: &Trial| trial.headroom.unwrap_or(0.0);
        let rounds = self.rounds.iter().map(|round| &round.trial);
        rounds.min_by(|a, b| scale(a).total_cmp(&scale(b))).unwrap_or(&self.trial)
    }

    /// The label for a sentence, in which a bare `none` would read as "no trial".
    pub fn mention(&self) -> String {
        if self.label == "none" { "“none”".into() } else { self.label.clone() }
    }

    pub fn passes(&self) -> bool {
        self.trial.verdict == Some(Verdict::Pass)
    }

    pub fn fails(&self) -> bool {
        self.trial.verdict == Some(Verdict::Fail)
    }

    /// A trial that fails, or has a doubt, has not been seen to ride a fault out.
    pub fn may_have_held(&self) -> bool {
        !self.fails() && self.trial.doubts().next().is_none()
    }

    /// False for a real service that sent the servers nothing, and so may have others.
    pub fn used_redis(&self) -> bool {
        !self.trial.warnings.iter().any(|it| matches!(it, Warning::RedisUnused { .. }))
    }

    /// Whether it opened so many connections that they were a large part of the servers' work.
    pub fn churns(&self) -> bool {
        self.trial.connections_opened() as f64 > CHURN * self.trial.total.offered as f64
    }

    pub(super) fn opened(&self) -> String {
        let count = self.per_round(self.trial.connections_opened());
        format!("{} to Redis opened", counted(count, "connection"))
    }

    pub fn generator_bound(&self) -> bool {
        let limit = |warning: &Warning| matches!(warning, Warning::GeneratorLimit { .. });
        !self.passes() && self.trial.warnings.iter().any(limit)
    }

    /// Why it did not pass, what filled, what it changed, its costs, and its L1 hit ratio or the
    /// connections that a real service opened.
    pub fn remarks(&self) -> Vec<String> {
        let CostSummary { terms, items, otherwise, .. } = &self.costs;
        let costs = if items.is_empty() { otherwise } else { items };
        let scope = if self.trial.measured_phases().count() > 1 { " overall" } else { "" };
        let hits =
            Metric::L1Hits.of(self).map(|share| format!("L1 hit ratio {}{scope}", percent(share)));
        let filled = self.bottleneck().map(|what| format!("bottleneck: {what}"));
        let opened =
            (self.is_service() && self.used_redis() && !self.churns()).then(|| self.opened());
        [&self.reasons()[..], filled.as_slice(), terms, costs, hits.as_slice(), opened.as_slice()]
            .concat()
    }
}
