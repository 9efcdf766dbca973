//! Runs one entry at several scales, to find the largest that meets the goal.

mod search;

use search::Search;

use super::error::Error;
use super::event::{Event, Observer};
use super::runner::Runner;
use super::trial::TrialOutcome;
use crate::results::{self, Step, Trial, Verdict};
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
        let mut shown = None::<Trial>;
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
                break;
            }
            let trial = match self.run_trial(&scaled, observer, save_early).await {
                TrialOutcome { trial: Some(trial), error: None } => trial,
                stopped => {
                    (shown, error) = (shown.or(stopped.trial), stopped.error);
                    break;
                }
            };
            let verdict = trial.verdict.unwrap_or(Verdict::Inconclusive);
            observer(Event::Step { scale: scale * base, outcome: Ok(verdict) });
            search.steps.push(Step { scale, verdict });
            if search.best().is_none_or(|best| best == scale) {
                shown = Some(trial);
            }
        }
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
