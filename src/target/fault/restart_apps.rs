//! `restart_apps`: some apps crash and start again, with cold caches and new connections.

use super::Effect;
use super::context::FaultContext;
use crate::base::units::Share;

pub fn inject(context: &FaultContext<'_>, share: Share) -> Effect<'static> {
    // With no worker left to hear it, there is no app left to restart.
    let _ = context.restarts.send(share);
    Effect::Done
}
