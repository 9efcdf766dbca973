//! `restart_apps`: some apps crash and start again, with cold caches and new connections.

use super::{Controls, Effect};
use crate::scenario::Share;

pub fn strike(controls: &Controls<'_>, share: Share) -> Effect<'static> {
    // With no worker left to hear it, there is no app left to restart.
    let _ = controls.restarts.send(share);
    Effect::Done
}
