//! `hotshard headroom`.

use super::run::{Args, run_plan};
use super::{CliError, Exit};
use crate::run::Mode;
use crate::scenario::{Pace, TrialPlan};

pub fn execute(args: &Args) -> Result<Exit, CliError> {
    if args.slice.is_some() {
        return Err(CliError::refused(
            "headroom cannot be sliced, because each step depends on the last; use `run --scale`",
        ));
    }
    let plan = args.plan()?;
    for TrialPlan { scenario, .. } in &plan.trials {
        if scenario.slo.is_none() {
            return Err(CliError::refused(
                "headroom needs a goal: add one such as `slo: {success: 99.9%, p99: 50ms}`",
            ));
        }
        if let Some(phase) =
            scenario.phases.iter().find(|phase| phase.rate == Pace::Max && !phase.warmup)
        {
            return Err(CliError::refused(format!(
                "headroom cannot scale `rate: max`; give phase {:?} a rate",
                phase.name
            )));
        }
    }
    run_plan(args, &plan, Mode::Headroom { scale: args.source.scale.unwrap_or(1.0) })
}
