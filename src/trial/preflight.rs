//! All that can be found wrong with a trial before any load.

use std::time::Duration;

use super::footprint::{Footprint, ReplySizes};
use super::forecast::Forecast;
use super::stage::{Budget, Checked, Stage};
use super::{Error, Refusal, Rig};
use crate::client::Hidden;
use crate::detect::{self, probe, probe::Probe};
use crate::origin::mysql;
use crate::results::Warning;
use crate::scenario::{Action, ByteSize, Detect, NodeRef, TrialPlan};
use crate::{client, os};

/// For a server to free the keys and the connections of the trial before.
const FREEING_TIME: Duration = Duration::from_secs(1);

impl Rig {
    /// Returns what could not be seen. Nothing is written until every trial has passed all that
    /// can be checked without a write.
    pub(super) async fn preflight(&self, trials: &[TrialPlan]) -> Result<Vec<Warning>, Error> {
        let mut warnings = Vec::new();
        for trial in trials {
            for warning in self.look(trial).await? {
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
        }
        // The first slice looks for all: by the time that another does, keys may be loaded.
        let own_server = trials.iter().filter(|it| it.scenario.redis.url.is_some() && self.leads());
        for trial in own_server.clone().filter(|trial| trial.scenario.redis.prefix.is_some()) {
            if Stage::open(self, trial).await?.check_prefix().await? == Checked::Whole {
                break;
            }
        }
        for trial in own_server {
            Stage::open(self, trial).await?.check_permissions().await?;
        }
        Ok(warnings)
    }

    /// Whether this machine and the servers have room for one trial, and offer what it needs.
    pub(super) async fn look(&self, plan: &TrialPlan) -> Result<Vec<Warning>, Error> {
        if plan.scenario.redis.url.is_none() {
            let footprint = Forecast::new(plan).footprint;
            self.check_origin(plan, &footprint).await?;
            self.binary()?;
            self.check_lab_detector(plan).await?;
            return self.check_machine(plan, &footprint, footprint.lab(plan)).map(|()| Vec::new());
        }

        let stage = Stage::open(self, plan).await?;
        let footprint = stage.footprint(self.capacity, &ReplySizes::default());
        self.check_origin(plan, &footprint).await?;
        self.check_machine(plan, &footprint, 0)?;
        let budget = self.budget(&stage).await?;
        stage.reach_nodes().await?;
        check_faults(&stage)?;
        check_detector(&stage).await?;
        let unseen = |commands: &str, what: &str| Warning::Unseen {
            commands: commands.into(),
            what: what.into(),
        };
        let blind = budget.is_blind().then(|| unseen("INFO", "its memory or its evictions"));
        Ok(match stage.cluster.hidden() {
            Some(Hidden::BehindProxy) => {
                vec![Warning::Proxy { address: stage.cluster.connector().seed().to_string() }]
            }
            Some(Hidden::ClusterRefused) => {
                [unseen("CLUSTER", "the nodes behind it")].into_iter().chain(blind).collect()
            }
            None => blind.into_iter().collect(),
        })
    }

    /// What the trial may add to the server, as it is now. The first slice answers for all.
    pub(super) async fn budget(&self, stage: &Stage<'_>) -> Result<Budget, Error> {
        if stage.lab.is_some() || !self.leads() {
            return Budget::open(stage).await;
        }
        match stage.check_room(self.capacity).await {
            Err(Error::Refused(_)) if self.played.get() > 0 => {
                tokio::time::sleep(FREEING_TIME).await;
                stage.check_room(self.capacity).await
            }
            checked => checked,
        }
    }

    async fn check_origin(&self, plan: &TrialPlan, footprint: &Footprint) -> Result<(), Error> {
        let Some(origin) = &plan.scenario.origin else { return Ok(()) };
        let Some(url) = &origin.url else { return Ok(()) };
        footprint.check_origin_rows(plan)?;
        let address = mysql::address(url)?;
        if !address.is_loopback() && !self.options.allow_remote {
            return Err(client::Error::Remote { address }.into());
        }
        if self.leads() {
            mysql::check_connections(url, origin.connections).await?;
        }
        Ok(())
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
    for node in stage.cluster.nodes().into_iter().filter(|node| stage.uses(node)) {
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
