//! One file per fault. Each acts through one set of controls, and returns its undo.

mod big_key;
mod delay;
mod drop_fills;
mod effect;
mod error;
mod expire;
mod failover;
mod flush;
mod freeze;
mod holds;
mod kill;
mod max_memory;
mod migrate_slot;
mod partition;
mod player;
mod replication_lag;
mod restart_apps;
mod scene;
mod slow_origin;
mod target;

use std::sync::Arc;

pub use error::Error;
pub use player::{Struck, play};
use tokio::sync::broadcast;

use crate::client::{Batch, Cluster, MadeKeys, Node};
use crate::keyspace::{Key, Keyspace};
use crate::lab::Lab;
use crate::origin::Origin;
use crate::scenario::{Action, Fault, Share};
use effect::Effect;
use scene::{Scene, Server};

/// All that a fault may touch.
#[derive(Clone, Copy)]
pub struct Controls<'a> {
    /// Absent on a user's own server.
    pub lab: Option<&'a Lab>,
    pub cluster: &'a Arc<Cluster>,
    /// For commands on hotshard's own keys.
    pub batch: &'a Batch,
    pub keyspace: &'a Keyspace,
    /// What this process's apps have added to the preload. It is kept for `expire: all`.
    pub made: Option<&'a MadeKeys>,
    /// Whether this process loaded the keys. Of several slices, one does.
    pub loaded: bool,
    /// The key whose shard `hot-primary` and `hot-replica` mean.
    pub hottest: Key,
    pub origin: Option<&'a Origin>,
    /// Whether values carry their expiry in their stamp, and stay in Redis after it.
    pub logical_expiry: bool,
    /// Restarts the share of the apps that it is sent.
    pub restarts: &'a broadcast::Sender<Share>,
}

/// Does the slow work that faults need, before the load.
pub async fn prepare(faults: &[Fault], controls: &Controls<'_>) -> Result<(), Error> {
    let scene = Scene::new(*controls);
    for (number, Fault { action, .. }) in faults.iter().enumerate() {
        if let Action::DeleteBigKey { elements, .. } = *action {
            for node in target::nodes(action, controls)? {
                big_key::fill(&scene.server(node)?, number, elements).await?;
            }
        }
    }
    Ok(())
}

/// Applies the scenario's fault of this `number`, to one of its nodes if it has any.
async fn strike<'a>(
    number: usize,
    action: &Action,
    node: Option<Arc<Node>>,
    scene: &'a Scene<'a>,
) -> Result<Effect<'a>, Error> {
    let controls = &scene.controls;
    let node = || node.clone().expect("a fault that names a node is given one");
    let server = || scene.server(node());
    let origin =
        || controls.origin.expect("a checked scenario has the origin that its faults need");
    Ok(match *action {
        Action::Kill(_) => kill::strike(server()?),
        Action::Freeze(_) => freeze::strike(server()?.alive()?),
        Action::Failover(_) => failover::strike(server()?.alive()?).await?,
        Action::ReplicationLag(_) => replication_lag::strike(server()?.alive()?).await?,
        Action::MigrateSlot => migrate_slot::strike(server()?.alive()?).await?,
        Action::Flush(_) => flush::strike(server()?.alive()?).await?,
        Action::MaxMemory { size, .. } => max_memory::strike(server()?.alive()?, size).await?,
        Action::DeleteBigKey { with, .. } => {
            big_key::strike(server()?.alive()?, number, with).await?
        }
        Action::Delay { by, jitter, .. } => delay::strike(node(), by, jitter),
        Action::Partition(_) => partition::strike(node()),
        Action::Expire(keys) => expire::strike(controls, keys).await?,
        Action::SlowOrigin(factor) => slow_origin::strike(origin(), factor),
        Action::DropFills(share) => drop_fills::strike(origin(), share),
        Action::RestartApps(share) => restart_apps::strike(controls, share),
    })
}
