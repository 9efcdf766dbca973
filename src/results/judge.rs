//! The judge: works out a trial's verdict and warnings from what was stored, and from nothing else.
//!
//! A trial fails if it has a [`Breach`], is inconclusive if it has a doubt, and otherwise passes.

use super::{
    Audience, Breach, Clause, Fault, Phase, Slo, Stats, Trial, Verdict, Warning, recovery,
};

/// Lag beyond this is more than a busy scheduler's usual delay.
const LATE_MS: f64 = 10.0;
/// With this share of requests late, the generator was behind rather than briefly stalled.
const BEHIND: f64 = 0.05;
/// A shorter stall is not worth a warning.
const HICCUP_MS: f64 = 50.0;
/// Fewer writes than this, of keys that are then read, do not test a bound on staleness.
pub const FEWEST_WRITES: u64 = 3;

impl Trial {
    /// Fills every judged field and warning. Judging twice changes nothing.
    pub fn judge(&mut self) {
        let busiest = self.busiest_phase();
        (self.peak, self.skew) = busiest.map_or((0.0, None), |it| (it.peak(), self.skew_in(it)));
        let paced = self.measured_phases().any(|phase| !phase.closed_loop);
        self.generator.lag_p99_ms = self.generator.lag_ms.p99.filter(|_| paced);
        for key in &mut self.top_keys {
            key.share = self.total.share(key.requests).unwrap_or(0.0);
        }
        self.warnings.retain(|warning| !warning.is_judged());
        let untested = self.goal.iter().flat_map(|goal| self.untested(goal)).flatten();
        let warnings: Vec<_> = self.findings().into_iter().flatten().chain(untested).collect();
        self.warnings.extend(warnings);
        self.warnings.extend(self.eviction_warning());
        self.judge_bottlenecks();
        self.breaches = self.find_breaches();
        self.verdict = self.decide();
        for (index, seconds) in recovery::times(self).into_iter().enumerate() {
            self.faults[index].recovery_s = seconds;
        }
    }

    /// The verdict on one phase's requests.
    pub fn verdict_in(&self, phase: &Phase) -> Option<Verdict> {
        let goal = self.goal.as_ref()?;
        let untested = hides_latency(goal, phase).then_some(Verdict::Inconclusive);
        let excused = self.had_slow_node().then_some(Verdict::Inconclusive);
        let verdict = Verdict::any(excused.into_iter().chain([goal.verdict(phase.of(goal.of))]));
        Some(Verdict::all(untested.into_iter().chain([verdict])))
    }

    /// Whether a node was not what 1x says.
    pub fn drifted(&self) -> bool {
        self.warnings.iter().any(|warning| matches!(warning, Warning::NodeDrifted { .. }))
    }

    /// Whether a node was too slow for a demand that 1x would have met.
    fn had_slow_node(&self) -> bool {
        let is_slow = |it: &Warning| matches!(it, Warning::NodeDrifted { demand: ..1.0, .. });
        self.warnings.iter().any(is_slow)
    }

    /// The warnings that keep it from passing.
    pub fn doubts(&self) -> impl Iterator<Item = &Warning> {
        let unaudited = |warning: &Warning| match warning {
            Warning::Unaudited { writes, .. } => Some(*writes),
            _ => None,
        };
        let at_worst =
            self.spoilt_writes() + self.warnings.iter().filter_map(unaudited).sum::<u64>();
        let is_allowed =
            self.goal.as_ref().is_none_or(|goal| !goal.misses(Clause::LostWrites, at_worst as f64));
        let doubts = self.warnings.iter().filter(|warning| warning.doubt().is_some());
        doubts.filter(move |warning| unaudited(warning).is_none() || !is_allowed)
    }

    /// What the audit found comes first, because no load excuses it.
    pub(super) fn find_breaches(&self) -> Vec<Breach> {
        let Some(goal) = &self.goal else { return Vec::new() };
        let oversold = self.stock.as_ref().map_or(0, |stock| stock.oversold);
        let audited = [(Clause::Oversold, oversold), (Clause::LostWrites, self.spoilt_writes())]
            .map(|(clause, count)| (None, (clause, count as f64)))
            .into_iter()
            .filter(|&(_, (clause, count))| goal.misses(clause, count));
        let phases = self.measured_phases().filter(|_| !self.had_slow_node());
        let in_phases = phases.flat_map(|phase| {
            goal.breaches(phase.of(goal.of)).map(|breach| (Some(phase.name.clone()), breach))
        });
        let breach = |(phase, (clause, measured))| Breach {
            clause,
            phase,
            measured,
            bound: goal.bound(clause).unwrap_or(0.0),
        };
        audited.chain(in_phases).map(breach).collect()
    }

    fn decide(&self) -> Option<Verdict> {
        self.goal.as_ref()?;
        let failed = (!self.breaches.is_empty()).then_some(Verdict::Fail);
        let unproven = !self.complete || self.doubts().next().is_some();
        let phases = self.measured_phases().filter_map(|phase| self.verdict_in(phase));
        Some(Verdict::all(phases.chain(failed).chain(unproven.then_some(Verdict::Inconclusive))))
    }

    fn spoilt_writes(&self) -> u64 {
        self.lost_writes() + self.doubled_writes()
    }

    /// What is worth a warning whatever the goal.
    fn findings(&self) -> [Option<Warning>; 5] {
        let share = |count| self.total.share(count).filter(|&share| share > 0.0);
        let some = |count: u64| (count > 0).then_some(count);
        let served_misses = share(self.total.misses.saturating_sub(self.total.lost));
        [
            self.generator_warning(),
            served_misses.filter(|_| self.origin.is_none()).map(|share| Warning::Misses { share }),
            share(self.total.lost).map(|share| Warning::LostKeys { share }),
            some(self.lost_writes()).map(|count| Warning::LostWrites { count }),
            some(self.doubled_writes()).map(|count| Warning::DoubledWrites { count }),
        ]
    }

    fn generator_warning(&self) -> Option<Warning> {
        let late = self.generator.lag_ms.count_above(LATE_MS);
        let excused = |phase: &Phase| {
            let verdict = self.goal.as_ref().map(|goal| goal.verdict(phase.of(goal.of)));
            verdict == Some(Verdict::Inconclusive)
        };
        let behind = |phase: &Phase| phase.stats.share(phase.stats.lagged) >= Some(BEHIND);
        if self.measured_phases().any(|phase| excused(phase) || behind(phase))
            || self.total.share(late) >= Some(BEHIND)
        {
            return Some(Warning::GeneratorLimit { lagged: late.max(self.total.lagged) });
        }
        let lag_max_ms = self.generator.lag_ms.max.filter(|&ms| ms >= HICCUP_MS)?;
        Some(Warning::Hiccup { lag_max_ms })
    }

    /// The clauses of `goal` that the trial did not put to the test.
    fn untested(&self, goal: &Slo) -> [Option<Warning>; 4] {
        let stats = match goal.of {
            Audience::All => &self.total,
            Audience::Hot => &self.hot,
            Audience::Bystanders => &self.bystanders,
        };
        let closed_loop = self.measured_phases().find(|phase| hides_latency(goal, phase));
        let no_requests = self.measured_phases().all(|phase| phase.of(goal.of).offered == 0);
        let is_unmet = |fault: &&Fault| {
            let mut later = self.intervals.iter().filter(|it| it.end_s() > fault.start_s);
            !later.any(|it| it.judged().offered > 0 && !self.phases[it.phase].warmup)
        };
        let unmet = self.faults.iter().filter(|_| self.complete && !no_requests).find(is_unmet);
        [
            unmet.map(|fault| Warning::FaultUntested { label: fault.label.clone() }),
            no_requests.then_some(Warning::NothingToJudge),
            closed_loop.map(|phase| Warning::ClosedLoop { phase: phase.name.clone() }),
            self.untested_staleness(goal, stats),
        ]
    }

    fn untested_staleness(&self, goal: &Slo, stats: &Stats) -> Option<Warning> {
        goal.staleness_ms?;
        let ttl_ms = self.setup.cached_for_ms;
        let is_moot = |(clause, _)| matches!(clause, Clause::Success | Clause::Staleness);
        if stats.ok == 0 || goal.missed(stats).any(is_moot) {
            None
        } else if stats.stale.is_none() || stats.without_value > 0 {
            Some(Warning::StalenessUnknown)
        } else if goal.misses(Clause::Staleness, ttl_ms) {
            Some(Warning::TtlAboveBound { ttl_ms })
        } else {
            let writes = stats.reads_after_write;
            (writes < FEWEST_WRITES).then_some(Warning::TooFewWrites { writes })
        }
    }
}

/// A closed loop sends nothing during a stall, so the stall is missing from its percentiles.
fn hides_latency(goal: &Slo, phase: &Phase) -> bool {
    phase.closed_loop && goal.slowest_ms().is_some()
}
