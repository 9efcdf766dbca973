//! One client's own view of the topology, and when it catches up with the cluster's.
//!
//! The [`Cluster`](super::Cluster) does the reading, once for all clients. A client takes a change
//! on at the moment when its own refresh would have found it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::watch;

use super::{Client, NodeId, Shard, Shared, Topology};
use crate::base::runtime::{CachedInstant, clock};
use crate::scenario::{Refresh, Triggers};
use crate::workload::keyspace::{RedisKey, SlotMap};

pub(super) struct View {
    topology: RefCell<Arc<Topology>>,
    /// When an error or a redirect last made the client refresh.
    refreshed: Cell<CachedInstant>,
}

impl View {
    pub fn new(topology: Arc<Topology>) -> Self {
        Self { topology: topology.into(), refreshed: Cell::default() }
    }
}

impl Client {
    /// The node that `choose` picks from the shard of `redis_key`.
    #[inline(always)]
    pub fn route(&self, redis_key: RedisKey, choose: impl FnOnce(&Shard) -> NodeId) -> NodeId {
        let topology = self.0.view.topology.borrow();
        let shard = if topology.is_cluster() {
            topology.shard_of(self.0.router.encoder.keyspace.slot(redis_key))
        } else {
            0
        };
        choose(&topology.shards[shard])
    }

    #[inline]
    pub fn primary(&self, redis_key: RedisKey) -> NodeId {
        self.route(redis_key, |shard| shard.primary)
    }
}

impl Shared {
    pub(super) fn is_behind_endpoint(&self) -> bool {
        self.settings.crosses_link && self.router.cluster.has_endpoint()
    }

    /// Behind an endpoint, apps keep their one pool whichever node is the primary.
    pub(super) fn triggers(&self) -> Option<Triggers> {
        match self.settings.refresh {
            Refresh::When(triggers) if !self.is_behind_endpoint() => Some(triggers),
            _ => None,
        }
    }

    /// A connection was lost, refused or closed, or the cluster is down.
    pub(super) fn met_error(&self) {
        self.refresh_if(self.triggers().is_some_and(|triggers| triggers.on_error));
    }

    pub(super) fn met_redirect(&self) {
        self.refresh_if(self.triggers().is_some());
    }

    fn refresh_if(&self, is_triggered: bool) {
        self.router.cluster.request_refresh();
        if is_triggered {
            self.view.refreshed.set(CachedInstant::recent());
            self.view.topology.replace(self.router.cluster.topology());
        }
    }

    /// Takes each change on at once if the client has refreshed since it could have happened, and
    /// otherwise when its timer next fires.
    pub(super) async fn follow(self: Rc<Self>, mut changes: watch::Receiver<Arc<Topology>>) {
        let began = CachedInstant::recent();
        while changes.changed().await.is_ok() {
            let since = self.router.cluster.unchanged_at().max(began);
            if self.view.refreshed.get() < since {
                let Some(period) = self.settings.refresh.period() else { continue };
                let first = began + period.mul_f64(self.settings.refresh_phase);
                let periods = (since - first).as_nanos().div_ceil(period.as_nanos().max(1));
                clock::sleep_until(first + period.mul_f64(periods as f64)).await;
            }
            self.view.topology.replace(changes.borrow_and_update().clone());
            self.redirect_queues();
        }
    }

    /// Under Sentinel, commands that wait for a reconnect go to whichever server is the primary
    /// by then. A cluster's clients leave them with their node.
    pub(super) fn redirect_queues(self: &Rc<Self>) {
        let topology = self.view.topology.borrow().clone();
        let [Shard { primary, replicas }] = &topology.shards[..] else { return };
        let state = &mut *self.state.borrow_mut();
        let pools = state.pools.iter_mut().enumerate();
        let left = pools.filter(|(node, _)| node != primary && !replicas.contains(node));
        let stranded = left.flat_map(|(_, pool)| pool).flat_map(|pool| pool.take_stranded());
        for id in stranded.collect::<Vec<_>>() {
            state.calls.0[id].stop_waiting(CachedInstant::recent());
            self.submit(state, *primary, id, CachedInstant::recent());
        }
    }
}
