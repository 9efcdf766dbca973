//! One file per fault. Each acts through one set of controls, and returns its undo.

use std::sync::Arc;

use tokio::sync::broadcast;

use crate::client::{self, Batch, Cluster};
use crate::keyspace::{Key, Keyspace};
use crate::lab::Lab;
use crate::origin::Origin;
use crate::os::clock::Moment;
use crate::scenario::{Fault, Share};

/// All that a fault may touch.
pub struct Controls<'a> {
    /// Absent on a user's own server.
    pub lab: Option<&'a Lab>,
    pub cluster: &'a Arc<Cluster>,
    /// For commands on hotshard's own keys.
    pub batch: &'a Batch,
    pub keyspace: &'a Keyspace,
    /// The key whose shard `hot-primary` and `hot-replica` mean.
    pub hottest: Key,
    pub origin: Option<&'a Origin>,
    /// Whether values carry their expiry in their stamp, and stay in Redis after it.
    pub logical_expiry: bool,
    /// Restarts the share of the apps that it is sent.
    pub restarts: &'a broadcast::Sender<Share>,
}

/// What became of one fault.
#[derive(Clone, Debug)]
pub struct Struck {
    pub label: String,
    pub start: Moment,
    /// When it was undone, or a one-off was done; `None` if it lasted to the end.
    pub end: Option<Moment>,
    /// Why it could not be applied or undone.
    pub failure: Option<String>,
}

/// Does the slow work that faults need, before the load.
pub async fn prepare(_faults: &[Fault], _controls: &Controls<'_>) -> Result<(), client::Error> {
    Ok(())
}

/// Applies and undoes each fault on time, counting from `start`, until `ended`. Then lifts all that
/// is still in force.
pub async fn play(
    _faults: &[Fault],
    _controls: &Controls<'_>,
    _start: Moment,
    ended: impl Future<Output = ()>,
) -> Vec<Struck> {
    ended.await;
    Vec::new()
}
