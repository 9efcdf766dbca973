//! What apps share: the [`Fleet`] across threads, and a [`Host`] on each thread.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::bloom_filter::BloomFilter;
use super::edge_cache::EdgeCache;
use super::safety_expiry::Renewals;
use crate::client::Router;
use crate::detect::Detector;
use crate::keyspace::Keyspace;
use crate::origin::Origin;
use crate::os::clock::Moment;
use crate::scenario::{Apps, Mitigation, TrialPlan};

/// The settings of all apps, and the few things that real instances would share too.
pub struct Fleet {
    pub(super) seed: u64,
    pub(super) apps: Apps,
    pub(super) mitigation: Mitigation,
    pub(super) capacity: Option<f64>,
    /// How many of a shard's replicas take reads. On a user's own server, all do.
    pub(super) readers: usize,
    pub(super) keyspace: Arc<Keyspace>,
    pub(super) origin: Option<Arc<Origin>>,
    pub(super) edge_cache: Option<EdgeCache>,
    /// Every app would hold the same bits, so one copy stands for all.
    pub(super) bloom_filter: Option<BloomFilter>,
    pub detector: Arc<Detector>,
}

impl Fleet {
    pub fn new(
        plan: &TrialPlan,
        capacity: Option<f64>,
        keyspace: Arc<Keyspace>,
        origin: Option<Arc<Origin>>,
    ) -> Self {
        let TrialPlan { scenario, mitigation, .. } = plan;
        Self {
            seed: scenario.seed,
            apps: scenario.apps.clone(),
            mitigation: mitigation.clone(),
            capacity,
            readers: mitigation
                .replicas
                .filter(|_| scenario.redis.url.is_none())
                .map_or(usize::MAX, |replicas| replicas.per_shard as usize),
            edge_cache: mitigation.edge_cache.map(EdgeCache::new),
            bloom_filter: mitigation
                .bloom_filter
                .map(|settings| BloomFilter::new(settings, &keyspace, scenario.seed)),
            detector: Arc::new(Detector::new(plan)),
            keyspace,
            origin,
        }
    }
}

/// The thread that some apps run on.
pub struct Host {
    pub(super) fleet: Arc<Fleet>,
    pub(super) router: Rc<Router>,
    pub(super) renewals: Option<Rc<Renewals>>,
    pub(super) start: Cell<Moment>,
    /// When the gates switch on.
    pub(super) gates_from: Cell<Moment>,
    pub(super) invalidations: Cell<u64>,
    /// Work that outlives the request that began it, and ends by itself.
    errands: RefCell<JoinSet<()>>,
}

impl Host {
    pub fn new(fleet: Arc<Fleet>, router: Rc<Router>) -> Self {
        let (start, gates_from, invalidations, errands) = Default::default();
        let renewals = Renewals::start(&router);
        Self { fleet, router, renewals, start, gates_from, invalidations, errands }
    }

    pub fn begin(&self, start: Moment) {
        self.start.set(start);
        self.gates_from.set(start + self.fleet.mitigation.from.unwrap_or_default());
    }

    /// The invalidation messages received since the last call.
    pub fn take_invalidations(&self) -> u64 {
        self.invalidations.take()
    }

    pub fn spawn(&self, errand: impl Future<Output = ()> + 'static) {
        let mut errands = self.errands.borrow_mut();
        while errands.try_join_next().is_some() {}
        errands.spawn_local(errand);
    }

    pub async fn finish_errands(&self) {
        while !self.errands.borrow().is_empty() {
            self.errands.take().join_all().await;
        }
    }

    /// The time since the trial began.
    #[inline]
    pub(super) fn elapsed(&self) -> Duration {
        Moment::recent() - self.start.get()
    }
}
