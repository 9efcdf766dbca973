//! Whether each fault can apply in a trial.

use super::rules::{Checked, lasts, require, some, within};
use super::trial::Trial;
use crate::scenario::faults::{Action, ActsOn, FaultNeeds, Members, NodeRef};
use crate::scenario::{ByteSize, Fault, limits};

pub fn check(trial: &Trial) -> Checked {
    for (index, fault) in trial.scenario.faults.iter().enumerate() {
        let entry = format!("faults.{index}");
        timing(trial, fault, &entry)?;
        let at = format!("{entry}.{}", fault.action.name());
        amounts(&fault.action, &at)?;
        needs(trial, fault.action.needs(), &at)?;
    }
    Ok(())
}

fn timing(trial: &Trial, fault: &Fault, at: &str) -> Checked {
    let end = trial.scenario.duration();
    require!(fault.at < end, "{at}.at", "the phases end at {end:?}; choose an earlier time");
    let Some(time) = fault.lasts else { return Ok(()) };
    let name = fault.action.name();
    require!(fault.action.needs().has_undo, "{at}.for", "`{name}` cannot be undone; remove `for`");
    lasts(&format!("{at}.for"), time)
}

fn amounts(action: &Action, at: &str) -> Checked {
    match *action {
        Action::MaxMemory { size, .. } => {
            within(&format!("{at}.size"), size, ByteSize::b(1)..=ByteSize::tib(1))
        }
        Action::DeleteBigKey { elements, .. } => {
            within(&format!("{at}.elements"), elements, 1..=limits::BIG_KEY_ELEMENTS)
        }
        Action::Delay { by, jitter, .. } => lasts(&format!("{at}.by"), by + jitter),
        Action::SlowOrigin(factor) => within(at, factor, 1.0..=limits::SLOWDOWN),
        Action::DropFills(share) | Action::RestartApps(share) => some(at, share),
        Action::Kill(_)
        | Action::Freeze(_)
        | Action::Failover(_)
        | Action::ReplicationLag(_)
        | Action::MigrateSlot
        | Action::Flush(_)
        | Action::Partition(_)
        | Action::Expire(_) => Ok(()),
    }
}

fn needs(trial: &Trial, needs: FaultNeeds, at: &str) -> Checked {
    let scenario = trial.scenario;
    let purpose = if needs.acts_on == ActsOn::Origin { "" } else { " to fill the keys again" };
    require!(!needs.origin || scenario.origin.is_some(), "{at}", "it needs an `origin`{purpose}");
    if scenario.redis.url.is_some() {
        require!(
            !matches!(needs.acts_on, ActsOn::Servers(..)),
            "{at}",
            "it acts on a server, and hotshard never does that to your own; use the lab, or \
             `partition` or `delay`, which act on the link"
        );
        return Ok(());
    }

    let shards = scenario.redis.shards;
    let Some((node, members)) = needs.acts_on.nodes() else { return Ok(()) };
    if let NodeRef::Shard(number) = node {
        require!(
            number <= shards,
            "{at}",
            "there is no shard {number}: `redis.shards` is {shards}"
        );
    }
    require!(
        shards > 1 || !needs.cluster,
        "{at}",
        "it needs a cluster; set `redis.shards` to 3 or more"
    );
    let on_replica = node == NodeRef::HotReplica;
    require!(
        !on_replica || members != Members::Primary,
        "{at}",
        "a replica takes no writes; name `hot-primary`"
    );
    let needs_replica = on_replica || matches!(members, Members::FirstReplica | Members::Replicas);
    require!(
        !needs_replica || scenario.lab_replicas(trial.mitigation()) > 0,
        "{at}",
        "it needs a replica, and there is none; set `redis.replicas` to 1"
    );
    Ok(())
}
