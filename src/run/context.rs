//! What the workers of a trial are given.

use std::sync::Arc;

use tokio::sync::broadcast;

use super::error::Error;
use super::runner::Runner;
use crate::app::Fleet;
use crate::app::origin::Origin;
use crate::base::os;
use crate::engine::{Ledger, WorkerContext};
use crate::service::Site;
use crate::target::{ReplySizes, Target};
use crate::workload::Workload;

pub(super) async fn context(
    runner: &Runner,
    target: &Target<'_>,
    threads: usize,
    sites: Vec<Site>,
) -> Result<WorkerContext, Error> {
    let scenario = &target.plan.scenario;
    let keyspace = target.keyspace();
    let origin = match scenario.origin.clone().filter(|_| sites.is_empty()) {
        Some(mut settings) => {
            settings.connections = settings.connections.div_ceil(runner.settings.slices());
            let footprint = target.footprint(runner.settings.capacity, &ReplySizes::default());
            footprint.check_origin_rows(target.plan)?;
            Some(Arc::new(Origin::open(settings, keyspace, &footprint.origin_rows).await?))
        }
        None => None,
    };
    let nodes = if sites.is_empty() { target.cluster.nodes_in_use().len() } else { 1 };
    Ok(WorkerContext {
        scenario: scenario.clone(),
        sliced: runner.settings.slice.is_some(),
        cluster: target.cluster.clone(),
        encoder: target.encoder.clone(),
        made: target.made.clone(),
        workload: Arc::new(Workload::new(scenario, keyspace.clone(), runner.settings.capacity)),
        fleet: Arc::new(Fleet::new(
            target.plan,
            runner.settings.capacity,
            keyspace.clone(),
            origin.clone(),
        )),
        origin,
        ledger: Ledger::new(target.plan, keyspace.clone()),
        sites,
        window: nodes * scenario.apps.connections as usize * scenario.apps.pipeline.0 as usize,
        request_memory: os::available_memory().unwrap_or(4 << 30) as usize / 4 / threads,
        restarts: broadcast::Sender::new(scenario.faults.len() + 1),
    })
}
