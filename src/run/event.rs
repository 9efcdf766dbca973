//! What a run tells those who watch it.

use crate::client::Cluster;
use crate::engine::{Tick, TickStats};
use crate::results::{Step, Trial};
use crate::scenario::TrialPlan;
use crate::target::Refusal;

/// Is told how a run is going, and can change nothing.
pub type Observer<'a> = &'a dyn Fn(Event<'_>);

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Calibrating,
    /// With 1x, in requests per second.
    Calibrated(f64),
    TrialBegins {
        index: usize,
        of: usize,
        plan: &'a TrialPlan,
    },
    /// Its servers are being started, and its keys loaded.
    Preparing,
    TickEnded(TickEnded<'a>),
    /// What was measured so far is in `result.json`.
    Saved,
    /// A signal has asked it to stop. It has yet to remove the keys under this prefix, if any.
    Stopping(Option<&'a str>),
    /// What it has been waiting for, for longer than usual.
    Waiting(&'a str),
    /// One step of a search for headroom, or the reason why it was not run.
    Step {
        scale: f64,
        outcome: Result<Step, &'a Refusal>,
    },
    TrialEnded(&'a Trial),
}

/// One tick of a trial, once every request that was due in it has ended.
#[derive(Clone, Copy)]
pub struct TickEnded<'a> {
    pub plan: &'a TrialPlan,
    pub cluster: &'a Cluster,
    /// 1x, if it is known.
    pub capacity: Option<f64>,
    pub tick: Tick,
    pub stats: &'a TickStats,
}
