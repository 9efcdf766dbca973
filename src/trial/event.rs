//! What a trial tells those who watch it.

use super::{Sheet, Tick};
use crate::client::Cluster;
use crate::results::Trial;
use crate::scenario::TrialPlan;

/// Is told how a trial is going, and can change nothing.
pub type Observer<'a> = &'a dyn Fn(Event<'_>);

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// Its servers are being started, and its keys loaded.
    Preparing(&'a TrialPlan),
    Pulse(Pulse<'a>),
    /// The trial as it stands, before a wait for servers that may have stopped answering.
    Measured(&'a Trial),
    /// What it has been waiting for, for longer than usual.
    Waiting(&'a str),
}

/// One tick of a trial, once every request that was due in it has ended.
#[derive(Clone, Copy)]
pub struct Pulse<'a> {
    pub plan: &'a TrialPlan,
    pub cluster: &'a Cluster,
    pub tick: Tick,
    pub sheet: &'a Sheet,
}
