//! How a plan is to be run.

use std::path::PathBuf;
use std::time::SystemTime;

use crate::scenario::{Plan, Slice, TrialPlan};
use crate::service::Headers;

#[derive(Clone, Debug)]
pub struct Options {
    pub mode: Mode,
    pub rounds: u32,
    /// The report's folder; by default, a new one.
    pub out: Option<PathBuf>,
    /// The lab's binary, if not the one on PATH.
    pub server: Option<PathBuf>,
    /// The generator's threads; by default, half of the cores.
    pub threads: Option<usize>,
    /// For every request to a service.
    pub headers: Headers,
    /// Whether the user has answered every question with yes.
    pub agreed: bool,
    pub slice: Option<Slice>,
    pub start_at: Option<SystemTime>,
    /// For the result: the command line that repeats the run, and the path that it sweeps.
    pub command: Vec<String>,
    pub swept_path: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Mode {
    /// Run each trial at its own load.
    Once,
    /// Search for each trial's largest load. The plan has been multiplied by `scale` already.
    Headroom { scale: f64 },
}

impl Options {
    /// Rounds are interleaved, so that a machine that drifts favours no trial.
    pub(super) fn trials<'a>(&self, plan: &'a Plan) -> impl Iterator<Item = &'a TrialPlan> {
        plan.trials.iter().cycle().take(plan.trials.len() * self.rounds as usize)
    }
}
