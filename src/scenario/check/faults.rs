//! Whether each fault can apply in a trial.

use super::{Checked, Trial, lasts, require, some, within};
use crate::scenario::{Action, ByteSize, Fault, NodeRef, limits};

pub fn check(trial: &Trial) -> Checked {
    for (index, fault) in trial.scenario.faults.iter().enumerate() {
        let entry = format!("faults.{index}");
        timing(trial, fault, &entry)?;
        let at = format!("{entry}.{}", fault.action.name());
        amounts(&fault.action, &at)?;
        target(trial, &fault.action, &at)?;
    }
    Ok(())
}

fn timing(trial: &Trial, fault: &Fault, at: &str) -> Checked {
    let end = trial.scenario.duration();
    require!(fault.at < end, "{at}.at", "the phases end at {end:?}; choose an earlier time");
    let Some(time) = fault.lasts else { return Ok(()) };
    let is_final = matches!(
        fault.action,
        Action::Flush(_) | Action::DeleteBigKey { .. } | Action::Expire(_) | Action::RestartApps(_)
    );
    require!(!is_final, "{at}.for", "`{}` cannot be undone; remove `for`", fault.action.name());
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
        _ => Ok(()),
    }
}

fn target(trial: &Trial, action: &Action, at: &str) -> Checked {
    let scenario = trial.scenario;
    match action {
        Action::Flush(_) | Action::Expire(_) => {
            require!(
                scenario.origin.is_some(),
                "{at}",
                "it needs an `origin` to fill the keys again"
            );
        }
        Action::SlowOrigin(_) | Action::DropFills(_) => {
            require!(scenario.origin.is_some(), "{at}", "it needs an `origin`");
        }
        _ => {}
    }
    if scenario.redis.url.is_some() {
        require!(
            !action.acts_on_server(),
            "{at}",
            "it acts on a server, and hotshard never does that to your own; use the lab, or \
             `partition` or `delay`, which act on the link"
        );
        return Ok(());
    }

    let shards = scenario.redis.shards;
    if let Some(NodeRef::Shard(number)) = action.node() {
        require!(
            number <= shards,
            "{at}",
            "there is no shard {number}: `redis.shards` is {shards}"
        );
    }
    require!(
        shards > 1 || !matches!(action, Action::Failover(_) | Action::MigrateSlot),
        "{at}",
        "it needs a cluster; set `redis.shards` to 3 or more"
    );
    let on_replica = action.node() == Some(NodeRef::HotReplica);
    require!(
        !on_replica || !matches!(action, Action::Flush(_) | Action::DeleteBigKey { .. }),
        "{at}",
        "a replica takes no writes; name `hot-primary`"
    );
    let needs_replica =
        on_replica || matches!(action, Action::Failover(_) | Action::ReplicationLag(_));
    require!(
        !needs_replica || scenario.lab_replicas(trial.mitigation()) > 0,
        "{at}",
        "it needs a replica, and there is none; set `redis.replicas` to 1"
    );
    Ok(())
}
