//! What the faults of one trial share.

use std::sync::Arc;

use tokio::sync::{broadcast, watch};

use super::Error;
use super::active::{ActiveFault, ActiveFaults};
use crate::app::origin::Origin;
use crate::base::units::Share;
use crate::client::{Batch, Cluster, MadeKeys, Node};
use crate::scenario::Rebuild;
use crate::target::Target;
use crate::target::lab::Lab;
use crate::workload::keyspace::{Key, Keyspace};

/// All that a fault may touch.
pub struct FaultContext<'a> {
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
    pub state: FaultState,
}

/// What the faults of one trial keep between them.
#[derive(Default)]
pub struct FaultState {
    pub(super) active: ActiveFaults,
    /// Held through a failover: two elections at once can split the votes, and both fail.
    pub(super) election: tokio::sync::Mutex<()>,
    /// Whether the trial has ended.
    pub(super) over: watch::Sender<bool>,
}

impl<'a> FaultContext<'a> {
    /// For a process that has loaded the keys, and has no origin.
    pub fn new(
        target: &'a Target<'_>,
        hottest: Key,
        restarts: &'a broadcast::Sender<Share>,
    ) -> Self {
        Self {
            lab: target.lab.as_ref(),
            cluster: &target.cluster,
            batch: &target.batch,
            keyspace: target.keyspace(),
            made: target.made.as_deref(),
            loaded: true,
            hottest,
            origin: None,
            logical_expiry: target.plan.mitigation.rebuild == Some(Rebuild::LogicalExpiry),
            restarts,
            state: FaultState::default(),
        }
    }

    pub(super) fn is_dead(&self, node: &Node) -> bool {
        self.state.active.on(node.id).contains(&ActiveFault::Dead)
    }

    pub fn server(&self, node: Arc<Node>) -> Result<Server<'_>, Error> {
        Ok(Server { node, lab: self.lab.ok_or(Error::NotOurs)?, context: self })
    }
}

/// A node of the lab. Faults that act on a server take nothing else, so that none of them can
/// reach a user's own.
pub struct Server<'a> {
    pub node: Arc<Node>,
    pub lab: &'a Lab,
    pub context: &'a FaultContext<'a>,
}

impl Server<'_> {
    pub fn alive(self) -> Result<Self, Error> {
        if self.context.is_dead(&self.node) {
            return Err(Error::Dead(self.node.address.clone()));
        }
        Ok(self)
    }
}
