//! Runs one entry at several scales, to find the largest that meets the goal.

mod search;

use search::Search;

use super::error::Error;
use super::event::{Event, Observer};
use super::queue;
use super::runner::Runner;
use super::trial::TrialOutcome;
use crate::results::{self, Queue, Step, Trial, Verdict, Warning};
use crate::scenario::TrialPlan;
use crate::target::{self, preflight};

impl Runner {
    /// Returns the trial at the largest scale that passed, or else the last one run. Scales are
    /// given as `--scale` would take them, so they include `base`.
    pub async fn find_headroom(
        &self,
        entry: &TrialPlan,
        base: f64,
        observer: Observer<'_>,
        save_early: &dyn Fn(Trial),
    ) -> TrialOutcome {
        let mut search = Search::default();
        let mut passes = Vec::new();
        let mut last = None;
        let mut error = None;
        while let Some(scale) = search.next() {
            let mut scaled = entry.clone();
            scaled.scenario.scale(scale);
            // A heavier load makes more keys, which may no longer fit.
            if scale > 1.0
                && let Err(Error::Target(target::Error::Refused(refusal))) =
                    self.unless_interrupted(preflight::check(&self.settings, &scaled)).await
            {
                observer(Event::Step { scale: scale * base, outcome: Err(&refusal) });
                search.refused = Some(scale);
                continue;
            }
            let trial = match self.run_trial(&scaled, observer, save_early).await {
                TrialOutcome { trial: Some(trial), error: None } => trial,
                stopped => {
                    (last, error) = (last.or(stopped.trial), stopped.error);
                    break;
                }
            };
            let step = judge(&trial, &scaled, self.settings.capacity, scale);
            observer(Event::Step { scale: scale * base, outcome: Ok(step) });
            search.steps.push(step);
            if step.verdict == Verdict::Pass {
                passes.push((scale, trial));
            } else {
                last = Some(trial);
            }
        }
        let best = passes.into_iter().rfind(|&(scale, _)| Some(scale) == search.best());
        let shown = best.map(|(_, trial)| trial).or(last);
        let with_search = |trial: Trial| {
            let headroom = search.best().map(|scale| scale * base);
            let rates = trial.measured_phases().map(|phase| phase.rate(phase.stats.offered));
            let search = results::Search {
                at_least: error.is_some() || search.is_lower_bound(),
                rate: headroom.and(rates.reduce(f64::max)),
                steps: search
                    .steps
                    .iter()
                    .map(|step| Step { scale: step.scale * base, ..*step })
                    .collect(),
            };
            Trial { headroom, search: Some(search), ..trial }
        };
        TrialOutcome { trial: shown.map(with_search), error }
    }
}

/// A step passes if the trial does, and its load could have been held.
fn judge(trial: &Trial, plan: &TrialPlan, capacity: Option<f64>, scale: f64) -> Step {
    let verdict = trial.verdict.unwrap_or(Verdict::Inconclusive);
    let growing_queue =
        (verdict == Verdict::Pass).then(|| queue::growing(trial, plan, capacity)).flatten();
    let lagged = trial.warnings.iter().any(|it| matches!(it, Warning::GeneratorLimit { .. }));
    let verdict = match growing_queue {
        None => verdict,
        // The queue may be the generator's own.
        Some(Queue::Unknown) if lagged => Verdict::Inconclusive,
        Some(_) => Verdict::Fail,
    };
    Step { scale, verdict, growing_queue }
}
