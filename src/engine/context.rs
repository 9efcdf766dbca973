//! What a worker is given, and what it returns.

use std::sync::Arc;

use tokio::sync::broadcast;

use super::ledger::Ledger;
use super::stats::{SlowLog, TickStats, TopKeys};
use crate::app::Fleet;
use crate::app::origin::Origin;
use crate::base::units::Share;
use crate::client::{Cluster, Encoder, MadeKeys};
use crate::scenario::Scenario;
use crate::service::Site;
use crate::workload::Workload;
use crate::workload::keyspace::Keyspace;

/// What every worker is given.
pub struct WorkerContext {
    pub scenario: Scenario,
    pub sliced: bool,
    pub cluster: Arc<Cluster>,
    pub encoder: Encoder,
    pub made: Option<Arc<MadeKeys>>,
    pub workload: Arc<Workload>,
    pub fleet: Arc<Fleet>,
    pub origin: Option<Arc<Origin>>,
    pub ledger: Ledger,
    /// The copies of a real service, or its URL. Empty where the apps are modelled.
    pub sites: Vec<Site>,
    /// How many requests it takes to keep every connection of one app full.
    pub window: usize,
    /// The bytes that one worker may spend on requests in flight.
    pub request_memory: usize,
    /// The share of apps to restart, each time that a fault says so.
    pub restarts: broadcast::Sender<Share>,
}

/// What a worker returns when the trial ends. Its [`TickStats`] are sent as it goes.
pub struct WorkerOutput {
    pub after_last_tick: TickStats,
    pub top_keys: TopKeys,
    pub slow_log: SlowLog,
    pub app_bytes: u64,
    /// In a service's trial: the writes that it acknowledged, and those sent to Redis beside it.
    pub service_writes: u64,
    pub direct_writes: u64,
}

impl WorkerOutput {
    pub(super) fn new(keyspace: &Keyspace) -> Self {
        Self {
            after_last_tick: TickStats::default(),
            top_keys: TopKeys::new(keyspace),
            slow_log: SlowLog::default(),
            app_bytes: 0,
            service_writes: 0,
            direct_writes: 0,
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.after_last_tick.add(&other.after_last_tick);
        self.top_keys.add(&other.top_keys);
        self.slow_log.add(&other.slow_log);
        self.app_bytes = self.app_bytes.max(other.app_bytes);
        self.service_writes += other.service_writes;
        self.direct_writes += other.direct_writes;
    }
}
