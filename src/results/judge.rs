//! Works out verdicts and warnings from what was stored, and from nothing else.

use super::{Audience, Phase, Run, Trial, Verdict, Warning, recovery};
use crate::base::grouped;

/// Lag beyond this is more than a busy scheduler's usual delay.
const LATE_MICROS: u64 = 10_000;
/// With this share of requests late, the generator was behind rather than briefly stalled.
const BEHIND: f64 = 0.05;
/// A shorter stall is not worth a warning.
const HICCUP_MS: f64 = 50.0;

impl Trial {
    /// Its name, with the swept value if there is one.
    pub fn label(&self) -> String {
        match &self.swept {
            Some(value) => format!("{} @ {value}", self.name),
            None => self.name.clone(),
        }
    }

    /// The phases that count: all but warm-ups.
    pub fn measured_phases(&self) -> impl Iterator<Item = &Phase> {
        self.phases.iter().filter(|phase| !phase.warmup)
    }

    /// Of the measured phases, the one with the highest [`Phase::peak`].
    pub(crate) fn busiest_phase(&self) -> Option<&Phase> {
        self.measured_phases().max_by(|a, b| a.peak().total_cmp(&b.peak()))
    }

    /// Whose requests the goal is about: all of them if there is no goal.
    pub(crate) fn audience(&self) -> Audience {
        self.goal.as_ref().map(|goal| goal.of).unwrap_or_default()
    }

    /// Fills every judged field and warning. Judging twice changes nothing.
    pub fn judge(&mut self) {
        let busiest = self.busiest_phase();
        (self.peak, self.skew) = busiest.map_or((0.0, None), |phase| (phase.peak(), phase.skew()));
        let paced = self.measured_phases().any(|phase| !phase.closed_loop);
        self.generator.lag_p99_ms = self.generator.lag_ms.p99.filter(|_| paced);
        for key in &mut self.top_keys {
            key.share = self.total.share(key.requests).unwrap_or(0.0);
        }
        for index in 0..self.faults.len() {
            self.faults[index].recovery_s = recovery::seconds(self, &self.faults[index]);
        }
        self.verdict = self.decide();
        self.warnings.retain(|warning| !warning.is_judged());
        let warnings = [
            self.generator_warning(),
            self.misses(),
            self.lost_writes(),
            self.staleness_unknown(),
            self.nothing_to_judge(),
        ];
        self.warnings.extend(warnings.into_iter().flatten());
    }

    fn decide(&self) -> Option<Verdict> {
        let goal = self.goal.as_ref()?;
        let oversold = self.stock.as_ref().is_some_and(|stock| stock.oversold > 0);
        if oversold || self.lost_writes().is_some() {
            return Some(Verdict::Fail);
        }
        let fault_failed =
            self.warnings.iter().any(|warning| matches!(warning, Warning::FaultFailed { .. }));
        let unproven = !self.complete
            || fault_failed
            || self.nothing_to_judge().is_some()
            || self.staleness_unknown().is_some();
        let phases = self.measured_phases().map(|phase| goal.verdict(phase));
        Some(Verdict::all(phases.chain(unproven.then_some(Verdict::Inconclusive))))
    }

    fn generator_warning(&self) -> Option<Warning> {
        let lag = self.generator.lag_ms.histogram();
        let late = lag.len() - lag.count_between(0, LATE_MICROS);
        let inconclusive = |phase: &Phase| {
            self.goal.as_ref().is_some_and(|goal| goal.verdict(phase) == Verdict::Inconclusive)
        };
        let behind = |phase: &Phase| phase.stats.share(phase.stats.lagged) >= Some(BEHIND);
        if self.measured_phases().any(|phase| inconclusive(phase) || behind(phase))
            || self.total.share(late) >= Some(BEHIND)
        {
            return Some(Warning::GeneratorLimit { lagged: late.max(self.total.lagged) });
        }
        let lag_max_ms = self.generator.lag_ms.max.filter(|&ms| ms >= HICCUP_MS)?;
        Some(Warning::Hiccup { lag_max_ms })
    }

    fn misses(&self) -> Option<Warning> {
        let share = self.total.share(self.total.misses)?;
        (self.origin.is_none() && share > 0.0).then_some(Warning::Misses { share })
    }

    /// Lost writes that no fault explains.
    fn lost_writes(&self) -> Option<Warning> {
        let stock = self.stock.as_ref().map_or(0, |stock| stock.lost_writes);
        let count = stock + self.counters.as_ref().map_or(0, |counters| counters.lost_writes);
        let explained = self.faults.iter().any(|fault| fault.can_lose_writes);
        (count > 0 && !explained).then_some(Warning::LostWrites { count })
    }

    /// A goal for requests of which there were none.
    fn nothing_to_judge(&self) -> Option<Warning> {
        let audience = self.goal.as_ref()?.of;
        self.measured_phases()
            .all(|phase| phase.of(audience).offered == 0)
            .then_some(Warning::NothingToJudge)
    }

    /// A bound on staleness that could not be checked.
    fn staleness_unknown(&self) -> Option<Warning> {
        self.goal.as_ref()?.staleness_ms?;
        (self.total.ok > 0 && self.total.stale.is_none()).then_some(Warning::StalenessUnknown)
    }
}

impl Phase {
    /// A count from this phase, per second.
    pub fn rate(&self, count: u64) -> f64 {
        if self.duration_s > 0.0 { count as f64 / self.duration_s } else { 0.0 }
    }

    /// The busiest node's demand per second.
    pub fn peak(&self) -> f64 {
        self.rate(self.demand.iter().copied().max().unwrap_or(0))
    }

    /// The busiest node's demand over the mean of the nodes.
    pub fn skew(&self) -> Option<f64> {
        let sum: f64 = self.demand.iter().map(|&commands| commands as f64).sum();
        let most = *self.demand.iter().max()? as f64;
        (sum > 0.0).then(|| most * self.demand.len() as f64 / sum)
    }
}

impl Run {
    /// The trials in the order first run, with the rounds of each together.
    pub fn rounds(&self) -> Vec<Vec<&Trial>> {
        grouped(&self.trials, |a, b| a.name == b.name && a.swept == b.swept)
    }

    /// The run with only the trials that have these names; with no names, all of it.
    pub fn only(&self, names: &[String]) -> Self {
        let mut run = self.clone();
        run.trials.retain(|trial| names.is_empty() || names.contains(&trial.name));
        run
    }

    /// Whether the run met its `slo`: in every trial named by `required` or, with none named, in
    /// at least one. A run with no goal passes.
    pub fn outcome(&self, required: &[String]) -> Verdict {
        if self.trials.iter().all(|trial| trial.goal.is_none()) {
            return Verdict::Pass;
        }
        if required.is_empty() {
            let judged = self.rounds().into_iter().filter(|rounds| rounds[0].verdict.is_some());
            let all = |rounds: Vec<&Trial>| Verdict::all(rounds.iter().filter_map(|t| t.verdict));
            return Verdict::any(judged.map(all));
        }
        Verdict::all(required.iter().map(|name| {
            let named: Vec<_> = self.trials.iter().filter(|trial| trial.name == *name).collect();
            if named.is_empty() {
                return Verdict::Fail;
            }
            Verdict::all(named.iter().filter_map(|trial| trial.verdict))
        }))
    }
}
