//! All that was measured of one trial's load.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::drift::Calibration;
use super::failovers::Promotions;
use crate::app::detect::Polled;
use crate::base::runtime::CachedInstant;
use crate::client::{Node, NodeId, Topology};
use crate::engine::{Collected, WorkerContext, WorkerOutput};
use crate::results::{Reading, ServiceReading, Usage, Warning};
use crate::scenario::Slice;
use crate::target::Log;
use crate::target::fault::Injected;

pub(super) struct Measurements {
    pub context: Arc<WorkerContext>,
    /// Such as `Redis 7.0.15`.
    pub server: Option<String>,
    /// As they were when the load ended.
    pub nodes: Vec<Arc<Node>>,
    pub topology: Arc<Topology>,
    pub slice: Option<Slice>,
    /// This process's apps and generator threads.
    pub apps: usize,
    pub threads: usize,
    pub preload: Duration,
    /// When the first phase was to begin, by the two clocks, and how much later it did.
    pub started: SystemTime,
    pub start: CachedInstant,
    pub late: Duration,
    pub collected: Collected,
    pub output: WorkerOutput,
    /// The CPU time of this process.
    pub cpu: Duration,
    /// The own figures of the nodes that tell them.
    pub logs: Vec<(NodeId, Log)>,
    pub injected: Vec<Injected>,
    pub promotions: Promotions,
    pub polled: Polled,
    /// Of the copies of a real service.
    pub service_readings: Vec<ServiceReading>,
    pub deaths: Vec<Warning>,
    /// 1x, and how it was measured under a CPU quota.
    pub capacity: Option<f64>,
    pub calibration: Option<Calibration>,
}

impl Measurements {
    pub fn own_figures(&self, node: &Node) -> (Option<Usage>, Vec<Reading>) {
        let log = self.logs.iter().find(|(id, _)| *id == node.id);
        log.map(|(_, log)| log.since(self.start)).unwrap_or_default()
    }
}
