//! Why a trial did not pass, and what filled, in a few words.

use super::{TrialSummary, Unit, list};
use crate::base::figures::counted;
use crate::base::grouped;
use crate::results::{Bottleneck, Breach, Clause, Verdict};

impl TrialSummary {
    /// For a failure, the clause and the phase. Otherwise, what leaves it in doubt.
    pub fn reasons(&self) -> Vec<String> {
        let mut reasons = Vec::from_iter((!self.trial.complete).then(|| "cut short".to_owned()));
        let passed = self.rounds.iter().filter(|round| round.passes()).count();
        if (1..self.rounds.len()).contains(&passed) {
            reasons.push(format!("passed {passed} of {} rounds", self.rounds.len()));
        }
        if self.fails() {
            reasons.extend(self.breaches());
        } else if self.generator_bound() {
            reasons.push("the generator was the limit".into());
        }
        if self.trial.verdict == Some(Verdict::Inconclusive) {
            reasons.extend(self.trial.doubts().filter_map(|it| it.doubt()).map(str::to_owned));
        }
        reasons
    }

    /// What filled in the phase in focus, or else in the first phase in which anything did.
    pub fn bottleneck(&self) -> Option<String> {
        [&self.phase].into_iter().chain(self.trial.measured_phases()).find_map(|phase| {
            let filled = chain(&self.trial.bottlenecks(phase))?;
            let in_focus = phase.name == self.phase.name;
            Some(if in_focus { filled } else { format!("{filled} during “{}”", phase.name) })
        })
    }

    /// What the audit found, and the clauses missed in the phase in focus or else the first one.
    fn breaches(&self) -> Vec<String> {
        let failed = self.each_round().iter().find(|round| round.fails());
        let breaches = failed.iter().flat_map(|round| &round.trial.breaches);
        let (in_phases, audited): (Vec<_>, Vec<_>) = breaches.partition(|it| it.phase.is_some());
        let phases = grouped(in_phases, |a, b| a.phase == b.phase);
        let in_focus = phases.iter().find(|it| it[0].phase.as_ref() == Some(&self.phase.name));
        let in_phase = in_focus.or(phases.first()).map(|breaches| {
            // A row shows the success and the p99 of the phase in focus.
            let clause = |breach: &&Breach| match breach.clause {
                Clause::Success | Clause::P99 if in_focus.is_some() => name(breach.clause),
                clause => format!("{} ({})", name(clause), figure(breach)),
            };
            let clauses: Vec<_> = breaches.iter().map(clause).collect();
            let others = match phases.len() as u64 - 1 {
                0 => String::new(),
                more => format!(" and {}", counted(more, "more phase")),
            };
            let phase = breaches[0].phase.as_deref().unwrap_or_default();
            format!("misses {} in “{phase}”{others}", list(&clauses))
        });
        let of_audit = |breach: &&Breach| match breach.clause {
            Clause::Oversold => "oversells over the whole trial".to_owned(),
            clause => format!("misses {} over the whole trial", name(clause)),
        };
        audited.iter().map(of_audit).chain(in_phase).collect()
    }
}

/// Such as `shard 2's CPU, then the apps' threads`; nothing for an empty list.
pub fn chain(bottlenecks: &[Bottleneck]) -> Option<String> {
    let (first, rest) = bottlenecks.split_first()?;
    let rest: Vec<_> = rest.iter().map(Bottleneck::to_string).collect();
    Some(if rest.is_empty() { first.to_string() } else { format!("{first}, then {}", list(&rest)) })
}

/// As a sentence has it, such as `p99.9`.
pub fn name(clause: Clause) -> String {
    match clause.percentile() {
        Some(percentile) => format!("p{percentile}"),
        None => <&str>::from(clause).to_owned(),
    }
}

/// With more digits if it would otherwise read as its bound.
pub fn figure(breach: &Breach) -> String {
    let unit = match breach.clause {
        Clause::Success => Unit::Share,
        Clause::LostWrites | Clause::Oversold => Unit::Count,
        _ => Unit::Millis,
    };
    unit.show_beside(breach.measured, breach.bound)
}
