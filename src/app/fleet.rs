//! What apps share: the [`Fleet`] across threads, and an [`AppThread`] on each thread.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::bloom_filter::BloomFilter;
use super::detect::Detector;
use super::edge_cache::EdgeCache;
use super::origin::Origin;
use super::safety_expiry::Renewals;
use crate::base::runtime::CachedInstant;
use crate::client::Router;
use crate::scenario::{Apps, Mitigation, TrialPlan};
use crate::workload::keyspace::Keyspace;

/// The settings of all apps, and the few things that real instances would share too.
pub struct Fleet {
    pub(super) seed: u64,
    pub(super) apps: Apps,
    pub(super) mitigation: Mitigation,
    pub(super) capacity: Option<f64>,
    /// For how much of the trial the gates are on.
    pub(super) gated_time: Duration,
    /// From the start until the trial gives up on its requests.
    pub(super) longest: Duration,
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
            gated_time: scenario.duration().saturating_sub(mitigation.from.unwrap_or_default()),
            longest: scenario.longest(),
            readers: mitigation
                .replicas
                .filter(|_| scenario.redis.url.is_none())
                .map_or(usize::MAX, |replicas| replicas.per_shard as usize),
            edge_cache: mitigation.edge_cache.map(EdgeCache::new),
            bloom_filter: mitigation
                .bloom_filter
                .map(|settings| BloomFilter::new(settings, &keyspace, scenario.seed)),
            detector: Arc::new(Detector::new(plan, keyspace.clone())),
            keyspace,
            origin,
        }
    }
}

/// The thread that some apps run on.
pub struct AppThread {
    pub(super) fleet: Arc<Fleet>,
    pub(super) router: Rc<Router>,
    pub(super) renewals: Option<Rc<Renewals>>,
    pub(super) start: Cell<CachedInstant>,
    /// When the gates switch on.
    pub(super) gates_from: Cell<CachedInstant>,
    pub(super) invalidations: Cell<u64>,
    /// Work that outlives the request that began it, and ends by itself.
    background_tasks: RefCell<JoinSet<()>>,
}

impl AppThread {
    pub fn new(fleet: Arc<Fleet>, router: Rc<Router>) -> Self {
        let renewals = Renewals::start(&router);
        Self {
            fleet,
            router,
            renewals,
            start: Cell::default(),
            gates_from: Cell::default(),
            invalidations: Cell::default(),
            background_tasks: RefCell::default(),
        }
    }

    pub fn begin(&self, start: CachedInstant) {
        self.start.set(start);
        self.gates_from.set(start + self.fleet.mitigation.from.unwrap_or_default());
    }

    /// The invalidation messages received since the last call.
    pub fn take_invalidations(&self) -> u64 {
        self.invalidations.take()
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        let mut background_tasks = self.background_tasks.borrow_mut();
        while background_tasks.try_join_next().is_some() {}
        background_tasks.spawn_local(task);
    }

    pub async fn finish_background_tasks(&self) {
        while !self.background_tasks.borrow().is_empty() {
            self.background_tasks.take().join_all().await;
        }
    }

    /// The time since the trial began.
    #[inline]
    pub(super) fn elapsed(&self) -> Duration {
        CachedInstant::recent() - self.start.get()
    }
}
