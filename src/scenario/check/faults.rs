//! Whether each fault can apply in a trial.

use std::time::Duration;

use super::rules::{Checked, lasts, require, some, within};
use super::trial::Trial;
use crate::scenario::faults::{Action, ActsOn, FaultNeeds, Members, NodeRef, Promotion};
use crate::scenario::{ByteSize, Fault, Scenario, limits};

/// The servers' default for `cluster-node-timeout`.
const NODE_TIMEOUT: Duration = Duration::from_secs(15);

pub fn check(trial: &Trial) -> Checked {
    for (index, fault) in trial.scenario.faults.iter().enumerate() {
        let entry = format!("faults.{index}");
        timing(trial, fault, &entry)?;
        let at = format!("{entry}.{}", fault.action.name());
        amounts(&fault.action, &at)?;
        needs(trial, fault.action.needs(), &at)?;
    }
    let redis = &trial.scenario.redis;
    let mut shards = (1..=redis.shards).filter(|_| !redis.has_standby());
    shards.try_for_each(|shard| elections(trial.scenario, shard))
}

/// Redis 7.0 lets a node stand for election once in four node timeouts. Two nodes take turns to
/// lead a shard, so it is every second failover that must wait.
fn elections(scenario: &Scenario, shard: u32) -> Checked {
    let timeout = scenario.redis.config.get("cluster-node-timeout").and_then(|ms| ms.parse().ok());
    let pause = timeout.map_or(NODE_TIMEOUT, Duration::from_millis).max(Duration::from_secs(1)) * 4;
    let mut times = Vec::new();
    for (index, fault) in scenario.faults.iter().enumerate() {
        let needs = fault.action.needs();
        // Any shard may be the hot one.
        let is_elsewhere =
            matches!(needs.acts_on.nodes(), Some((NodeRef::Shard(other), _)) if other != shard);
        if needs.promotion == Promotion::AtOnce && !is_elsewhere {
            let undo = fault.lasts.map(|lasts| fault.at + lasts);
            let undo = undo.filter(|&time| time < scenario.duration());
            times.extend([fault.at].into_iter().chain(undo).map(|time| (time, index)));
        }
    }
    times.sort_unstable();
    for three in times.windows(3) {
        let (first, _) = three[0];
        let (third, index) = three[2];
        require!(
            third - first > pause,
            "faults.{index}",
            "a shard can fail over only twice in {pause:?}, and `for` counts as a failover; space \
             them out, or lower `cluster-node-timeout` in `redis.config`: the wait is four times \
             that, and at least 4s"
        );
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
    require!(
        shards > 1 || scenario.redis.has_standby() || needs.promotion != Promotion::AtOnce,
        "{at}",
        "it needs a cluster, or a `redis.topology` of `sentinel` or `endpoint`; for a cluster, set \
         `redis.shards` to 3 or more"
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
