//! `hotshard headroom`.

use super::progress::Progress;
use super::run::Args;
use super::{Exit, Stop, runner};
use crate::results::figures::digits;
use crate::results::{self, Step, Trial, Verdict};
use crate::scenario::{Pace, TrialPlan};
use crate::trial::{Error, Observer, Played, Rig, Search};

pub fn execute(args: &Args) -> Result<Exit, Stop> {
    if args.slice.is_some() {
        return Err(Stop::refused(
            "headroom cannot be sliced, because each step depends on the last; use `run --scale`",
        ));
    }
    let plan = args.plan()?;
    for TrialPlan { scenario, .. } in &plan.trials {
        if scenario.slo.is_none() {
            return Err(Stop::refused(
                "headroom needs a goal: add one such as `slo: {success: 99.9%, p99: 50ms}`",
            ));
        }
        if let Some(phase) =
            scenario.phases.iter().find(|phase| phase.rate == Pace::Max && !phase.warmup)
        {
            return Err(Stop::refused(format!(
                "headroom cannot scale `rate: max`; give phase {:?} a rate",
                phase.name
            )));
        }
    }
    runner::run(args, &plan, async |rig, entry, observer, progress| {
        search(args, rig, entry, observer, progress).await
    })
}

/// The trial at the largest scale that passed, or else the last one played.
async fn search(
    args: &Args,
    rig: &Rig,
    entry: &TrialPlan,
    observer: Observer<'_>,
    progress: &Progress,
) -> Played {
    let (mut search, mut shown, mut error) = (Search::default(), None::<Trial>, None);
    let as_flag = |scale: f64| scale * args.source.scale.unwrap_or(1.0);
    while let Some(scale) = search.next() {
        let mut scaled = entry.clone();
        scaled.scenario.scale(scale);
        // A heavier load makes more keys, which may no longer fit.
        if scale > 1.0
            && let Err(refusal @ Error::Refused(_)) = rig.check_again(&scaled).await
        {
            progress.detail(format!(
                "scale {}: not played, because {refusal}",
                digits(as_flag(scale), 3)
            ));
            break;
        }
        let trial = match rig.play(&scaled, observer).await {
            Played { trial: Some(trial), error: None } => trial,
            stopped => {
                (shown, error) = (shown.or(stopped.trial), stopped.error);
                break;
            }
        };
        let verdict = trial.verdict.unwrap_or(Verdict::Inconclusive);
        progress.detail(format!("scale {}: {}", digits(as_flag(scale), 3), verdict.word()));
        search.steps.push(Step { scale, verdict });
        if search.best().is_none_or(|best| best == scale) {
            shown = Some(trial);
        }
    }
    if let Some(trial) = &mut shown {
        let rate =
            trial.measured_phases().map(|phase| phase.rate(phase.stats.offered)).reduce(f64::max);
        let steps =
            search.steps.iter().map(|step| Step { scale: as_flag(step.scale), ..*step }).collect();
        trial.headroom = search.best().map(as_flag);
        let at_least = error.is_some() || search.is_lower_bound();
        trial.search = Some(results::Search { at_least, rate: trial.headroom.and(rate), steps });
    }
    Played { trial: shown, error }
}
