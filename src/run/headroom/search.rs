//! The search for the largest scale that meets the goal. It runs nothing itself.
//!
//! It doubles or halves until it has a pass below a failure, then closes the gap. One bad step
//! must not decide it, so the failure that it ends against is always repeated. If that passes the
//! second time, the search goes on above it. Nor must one lucky step: the best scale has to pass
//! twice, and if it does not, the search goes on below it.

use crate::results::{Step, Verdict};

/// The search ends when the failure is within this factor of the pass.
const PRECISION: f64 = 1.05;
const SMALLEST: f64 = 1.0 / 64.0;
const LARGEST: f64 = 1024.0;

#[derive(Debug, Default)]
pub struct Search {
    pub steps: Vec<Step>,
    /// A scale that could not be run, at which the search stops climbing.
    pub refused: Option<f64>,
}

impl Search {
    /// The scale to try next; `None` when the search is over.
    pub fn next(&self) -> Option<f64> {
        let unconfirmed = |&best: &f64| {
            self.steps_at(best).filter(|step| step.verdict == Verdict::Pass).count() < 2
        };
        let may_run = |&scale: &f64| self.refused.is_none_or(|refused| scale < refused);
        self.explore().filter(may_run).or(self.best().filter(unconfirmed).filter(may_run))
    }

    /// The largest scale that passed when it was last run.
    pub fn best(&self) -> Option<f64> {
        let passed = |&scale: &f64| {
            self.steps_at(scale).last().is_some_and(|step| step.verdict == Verdict::Pass)
        };
        self.steps.iter().map(|step| step.scale).filter(passed).reduce(f64::max)
    }

    /// True unless the mitigation itself was seen to fail just above [`Self::best`].
    pub fn is_lower_bound(&self) -> bool {
        let ceiling = self.ceiling().map(|step| step.scale);
        !self.steps.iter().any(|step| Some(step.scale) == ceiling && step.verdict == Verdict::Fail)
    }

    /// The next scale on the way to a pass just below a repeated failure.
    fn explore(&self) -> Option<f64> {
        match (self.best(), self.ceiling().map(|step| step.scale)) {
            (None, None) => Some(1.0),
            (Some(pass), None) => (pass < LARGEST).then_some(pass * 2.0),
            (None, Some(fail)) if fail > SMALLEST => Some(fail / 2.0),
            (Some(pass), Some(fail)) if fail > pass * PRECISION => Some((pass * fail).sqrt()),
            (_, Some(fail)) => (self.steps_at(fail).count() < 2).then_some(fail),
        }
    }

    fn steps_at(&self, scale: f64) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(move |step| step.scale == scale)
    }

    /// The lowest step above the best pass.
    fn ceiling(&self) -> Option<&Step> {
        let above = self.steps.iter().filter(|step| Some(step.scale) > self.best());
        above.min_by(|a, b| a.scale.total_cmp(&b.scale))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(mut verdict: impl FnMut(f64) -> Verdict) -> Search {
        let mut search = Search::default();
        while let Some(scale) = search.next() {
            search.steps.push(Step { scale, verdict: verdict(scale), growing_queue: None });
        }
        search
    }

    fn up_to(limit: f64, beyond: Verdict) -> impl Fn(f64) -> Verdict {
        move |scale| if scale <= limit { Verdict::Pass } else { beyond }
    }

    #[test]
    fn it_finds_a_limit_above_or_below_the_start() {
        for limit in [0.07, 0.9, 1.0, 3.3, 200.0] {
            let search = search(up_to(limit, Verdict::Fail));
            assert!(
                (limit / PRECISION..=limit).contains(&search.best().unwrap())
                    && !search.is_lower_bound()
            );
        }
    }

    #[test]
    fn one_bad_step_is_repeated_before_it_is_believed() {
        for bad_step in 0..6 {
            let mut step = 0;
            let search = search(|scale| {
                step += 1;
                if step - 1 == bad_step { Verdict::Fail } else { up_to(3.3, Verdict::Fail)(scale) }
            });
            assert!(search.best().unwrap() >= 3.3 / PRECISION, "{bad_step}");
        }
    }

    #[test]
    fn one_lucky_step_is_not_believed() {
        for lucky_step in 1..10 {
            let mut step = 0;
            let search = search(|scale| {
                step += 1;
                if step == lucky_step { Verdict::Pass } else { up_to(3.3, Verdict::Fail)(scale) }
            });
            let best = search.best().unwrap();
            assert!((3.3 / PRECISION..=3.3).contains(&best), "{lucky_step}: {best}");
            assert_eq!(search.steps.last().map(|step| step.scale), Some(best));
        }
    }

    #[test]
    fn the_pass_below_a_scale_that_cannot_be_run_is_confirmed_too() {
        let pass = Step { scale: 1.0, verdict: Verdict::Pass, growing_queue: None };
        let next = |steps| Search { steps, refused: Some(2.0) }.next();
        assert_eq!((next(vec![pass]), next(vec![pass; 2])), (Some(1.0), None));
    }

    #[test]
    fn where_the_generator_or_the_range_runs_out_the_answer_is_at_least() {
        assert!(search(up_to(5.0, Verdict::Inconclusive)).is_lower_bound());
        assert!(search(|_| Verdict::Pass).is_lower_bound());
        assert_eq!(search(|_| Verdict::Fail).best(), None);
    }
}
