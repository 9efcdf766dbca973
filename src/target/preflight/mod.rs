//! All that can be found wrong with a trial before any load.

mod permissions;
mod prefix;
mod replies;

use std::time::Duration;

use prefix::Checked;

use super::footprint::{Footprint, ReplySizes};
use super::forecast::Forecast;
use super::refusal::Refusal;
use super::settings::RunSettings;
use super::{Budget, Error, Target};
use crate::app::detect;
use crate::app::origin::mysql;
use crate::base::{distinct, os};
use crate::capture::probe::{self, Probe};
use crate::client::{self, Hidden};
use crate::results::Warning;
use crate::scenario::{ByteSize, Deployment, Detect, NodeRef, TrialPlan};

/// For a server to free the keys and the connections of the trial before.
const FREEING_TIME: Duration = Duration::from_secs(1);

/// Returns what could not be seen. Nothing is written until every trial has passed all that
/// can be checked without a write.
pub async fn check_all(
    settings: &RunSettings,
    trials: &[TrialPlan],
) -> Result<Vec<Warning>, Error> {
    let mut warnings = Vec::new();
    for trial in trials {
        warnings.extend(check(settings, trial).await?);
    }
    // The first slice checks for all: by the time that another could, keys may be loaded.
    let own_server = trials.iter().filter(|it| it.scenario.redis.url.is_some() && settings.leads());
    for trial in own_server.clone().filter(|trial| trial.scenario.redis.prefix.is_some()) {
        if Target::open(settings, trial).await?.check_prefix().await? == Checked::Whole {
            break;
        }
    }
    for trial in own_server {
        Target::open(settings, trial).await?.check_permissions().await?;
    }
    Ok(distinct(warnings, PartialEq::eq))
}

/// Whether this machine and the servers have room for one trial, and offer what it needs.
pub async fn check(settings: &RunSettings, plan: &TrialPlan) -> Result<Vec<Warning>, Error> {
    if plan.scenario.redis.url.is_none() {
        let footprint = Forecast::new(plan).footprint;
        check_origin(settings, plan, &footprint).await?;
        settings.binary()?;
        check_lab_detector(settings, plan).await?;
        return check_machine(settings, plan, &footprint, footprint.lab(plan)).map(|()| Vec::new());
    }

    let target = Target::open(settings, plan).await?;
    let footprint = target.footprint(settings.capacity, &ReplySizes::default());
    check_origin(settings, plan, &footprint).await?;
    check_machine(settings, plan, &footprint, 0)?;
    let budget = budget(settings, &target, false).await?;
    target.reach_nodes().await?;
    check_faults(&target)?;
    check_client(&target)?;
    check_detector(&target).await?;
    let unseen = |commands: &str, what: &str| Warning::Unseen {
        commands: commands.into(),
        what: what.into(),
    };
    let blind = budget.is_blind().then(|| unseen("INFO", "its memory or its evictions"));
    Ok(match target.cluster.hidden() {
        Some(Hidden::BehindProxy) => {
            vec![Warning::Proxy { address: target.cluster.connector().seed().to_string() }]
        }
        Some(Hidden::ClusterRefused) => {
            [unseen("CLUSTER", "the nodes behind it")].into_iter().chain(blind).collect()
        }
        None => blind.into_iter().collect(),
    })
}

/// What the trial may add to the server, as it is now. The first slice answers for all.
pub async fn budget(
    settings: &RunSettings,
    target: &Target<'_>,
    follows_trial: bool,
) -> Result<Budget, Error> {
    if target.lab.is_some() || !settings.leads() {
        return Budget::open(target).await;
    }
    match target.check_room(settings.capacity).await {
        Err(Error::Refused(_)) if follows_trial => {
            tokio::time::sleep(FREEING_TIME).await;
            target.check_room(settings.capacity).await
        }
        checked => checked,
    }
}

async fn check_origin(
    settings: &RunSettings,
    plan: &TrialPlan,
    footprint: &Footprint,
) -> Result<(), Error> {
    let Some((origin, url)) = plan.scenario.real_origin() else { return Ok(()) };
    footprint.check_origin_rows(plan)?;
    let address = mysql::address(url)?;
    if !address.is_loopback() && !settings.allow_remote {
        return Err(client::Error::Remote { address }.into());
    }
    if settings.leads() {
        mysql::check_connections(url, origin.connections).await?;
    }
    Ok(())
}

/// Only a running server can tell whether the lab's binary has HOTKEYS. One node is enough.
async fn check_lab_detector(settings: &RunSettings, plan: &TrialPlan) -> Result<(), Error> {
    if let Detect::Server(_) = plan.mitigation.detect {
        let mut small = plan.clone();
        (small.scenario.redis.shards, small.scenario.redis.replicas) = (1, 0);
        small.mitigation.replicas = None;
        check_detector(&Target::open(settings, &small).await?).await?;
    }
    Ok(())
}

fn check_machine(
    settings: &RunSettings,
    plan: &TrialPlan,
    footprint: &Footprint,
    lab_bytes: u64,
) -> Result<(), Error> {
    let trial = plan.mitigation.name.clone();
    let slices = u64::from(settings.slices());
    let needed = footprint.files.div_ceil(slices);
    let limit = os::raise_open_file_limit();
    if needed > limit {
        return Err(Refusal::TooFewFiles { trial, needed, limit }.into());
    }
    let needed = ByteSize(lab_bytes.saturating_add(footprint.generator / slices));
    match os::available_memory().map(ByteSize) {
        Some(free) if needed > free => Err(Refusal::TooLittleMemory { trial, needed, free }.into()),
        _ => Ok(()),
    }
}

async fn check_detector(target: &Target<'_>) -> Result<(), Error> {
    let mitigation = &target.plan.mitigation;
    for node in target.cluster.nodes_in_use() {
        let address = node.address.to_string();
        match detect::check(mitigation.detect, &Probe::new(node)).await {
            Ok(()) => {}
            Err(probe::Error::Redis(error)) if !error.is_unsupported() => return Err(error.into()),
            Err(error) => {
                let trial = mitigation.name.clone();
                let detector = mitigation.detect.name();
                // The address of a lab that has gone again would tell the user nothing.
                let reason = match target.lab.as_ref().and(target.server_name().await) {
                    Some(name) => error.to_string().replace(&address, &format!("the lab's {name}")),
                    None => error.to_string(),
                };
                return Err(Refusal::Detector { trial, detector, reason }.into());
            }
        }
    }
    Ok(())
}

/// A library's defaults were chosen for the scenario's topology, before the server was seen.
fn check_client(target: &Target<'_>) -> Result<(), Refusal> {
    let TrialPlan { scenario, mitigation, .. } = target.plan;
    let (found, is, fix) = if target.cluster.sentinels().is_some() {
        (Some(Deployment::Sentinel), "under Sentinel", "redis.topology=sentinel")
    } else if target.cluster.topology().is_cluster() {
        (Some(Deployment::Cluster), "a cluster", "redis.topology=cluster")
    } else {
        (None, "one address", "redis.topology=endpoint")
    };
    let assumed = scenario.redis.deployment().filter(|&it| it != Deployment::Endpoint);
    if scenario.apps.client.is_some() && mitigation.service.is_none() && assumed != found {
        return Err(Refusal::OtherTopology { is, fix });
    }
    Ok(())
}

/// The shards of a user's own server are known only once it has been reached.
fn check_faults(target: &Target<'_>) -> Result<(), Refusal> {
    let shards = &target.cluster.topology().shards;
    for fault in &target.plan.scenario.faults {
        let reason = match fault.action.needs().acts_on.nodes() {
            Some((NodeRef::Shard(shard), _)) if shard as usize > shards.len() => {
                format!("your server has {} shards", shards.len())
            }
            Some((NodeRef::HotReplica, _))
                if shards.iter().any(|shard| shard.replicas.is_empty()) =>
            {
                "a shard of your server has no replica in use".into()
            }
            _ => continue,
        };
        return Err(Refusal::Fault { fault: fault.action.to_string(), reason });
    }
    Ok(())
}
