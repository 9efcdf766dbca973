//! All that can be found wrong with a trial before any load.

use super::footprint::Footprint;
use super::forecast::Forecast;
use super::stage::Stage;
use super::{Error, Refusal, Rig};
use crate::detect::{self, probe, probe::Probe};
use crate::origin::mysql;
use crate::results::Warning;
use crate::scenario::{Action, ByteSize, Detect, NodeRef, TrialPlan};
use crate::workload::Workload;
use crate::{client, os};

impl Rig {
    /// Returns what could not be checked. With `claim`, also makes sure that the prefix is free.
    pub(super) async fn look(&self, plan: &TrialPlan, claim: bool) -> Result<Vec<Warning>, Error> {
        if let Some(url) = plan.scenario.origin.as_ref().and_then(|origin| origin.url.as_ref()) {
            let address = mysql::address(url)?;
            if !address.is_loopback() && !self.options.allow_remote {
                return Err(client::Error::Remote { address }.into());
            }
        }
        if plan.scenario.redis.url.is_none() {
            self.binary()?;
            self.check_lab_detector(plan).await?;
            let footprint = Forecast::new(plan).footprint;
            return self.check_machine(plan, &footprint, footprint.lab(plan)).map(|()| Vec::new());
        }

        let stage = Stage::open(self, plan).await?;
        let topology = stage.cluster.topology();
        let workload = Workload::new(&plan.scenario, stage.keyspace().clone(), self.capacity);
        let footprint = Footprint::new(
            plan,
            stage.keyspace(),
            &workload,
            &*topology,
            stage.cluster.nodes().len(),
        );
        self.check_machine(plan, &footprint, 0)?;
        stage.reach_nodes().await?;
        check_faults(&stage)?;
        check_detector(&stage).await?;
        let hidden =
            || Warning::Unseen { commands: "CLUSTER".into(), what: "the nodes behind it".into() };
        let mut unseen: Vec<_> = stage.cluster.hides_topology().then(hidden).into_iter().collect();
        // The first slice looks for all: by the time that another does, keys may be loaded.
        if self.leads() {
            if stage.is_guest() {
                if claim && plan.scenario.redis.prefix.is_some() {
                    stage.check_prefix().await?;
                }
                unseen.extend(stage.check_memory(&footprint).await?);
            }
            stage.check_clients(footprint.clients).await?;
            stage.check_permissions().await?;
        }
        Ok(unseen)
    }

    /// Only a running server can tell whether the lab's binary has HOTKEYS. One node is enough.
    async fn check_lab_detector(&self, plan: &TrialPlan) -> Result<(), Error> {
        if let Detect::Server(_) = plan.mitigation.detect {
            let mut small = plan.clone();
            (small.scenario.redis.shards, small.scenario.redis.replicas) = (1, 0);
            small.mitigation.replicas = None;
            check_detector(&Stage::open(self, &small).await?).await?;
        }
        Ok(())
    }

    fn check_machine(
        &self,
        plan: &TrialPlan,
        footprint: &Footprint,
        lab_bytes: u64,
    ) -> Result<(), Error> {
        let (trial, slices) =
            (plan.mitigation.name.clone(), self.options.slice.map_or(1, |slice| slice.of.into()));
        let (needed, limit) = (footprint.files.div_ceil(slices), os::raise_open_file_limit());
        if needed > limit {
            return Err(Refusal::TooFewFiles { trial, needed, limit }.into());
        }
        let needed = ByteSize(lab_bytes.saturating_add(footprint.generator / slices));
        match os::available_memory().map(ByteSize) {
            Some(free) if needed > free => {
                Err(Refusal::TooLittleMemory { trial, needed, free }.into())
            }
            _ => Ok(()),
        }
    }
}

async fn check_detector(stage: &Stage<'_>) -> Result<(), Error> {
    let mitigation = &stage.plan.mitigation;
    let nodes = stage.cluster.nodes().into_iter();
    for node in nodes.filter(|node| node.was_primary || mitigation.replicas.is_some()) {
        let place = format!("{}", node.address);
        match detect::check(mitigation.detect, &Probe::new(node)).await {
            Ok(()) => {}
            Err(probe::Error::Redis(error)) if !error.is_unsupported() => return Err(error.into()),
            Err(error) => {
                let (trial, detector) = (mitigation.name.clone(), mitigation.detect.name());
                // The address of a lab that has gone again would tell the user nothing.
                let reason = match stage.lab.as_ref().and(stage.server_name().await) {
                    Some(name) => error.to_string().replace(&place, &format!("the lab's {name}")),
                    None => error.to_string(),
                };
                return Err(Refusal::Detector { trial, detector, reason }.into());
            }
        }
    }
    Ok(())
}

/// The shards of a user's own server are known only once it has been reached.
fn check_faults(stage: &Stage<'_>) -> Result<(), Refusal> {
    let shards = &stage.cluster.topology().shards;
    for fault in &stage.plan.scenario.faults {
        let reason = match fault.action {
            Action::Delay { node, .. } | Action::Partition(node) => match node {
                NodeRef::Shard(shard) if shard as usize > shards.len() => {
                    format!("your server has {} shards", shards.len())
                }
                NodeRef::HotReplica if shards.iter().any(|shard| shard.replicas.is_empty()) => {
                    "a shard of your server has no replica in use".into()
                }
                _ => continue,
            },
            _ => continue,
        };
        return Err(Refusal::Fault { fault: fault.action.to_string(), reason });
    }
    Ok(())
}
