//! `failover`: a replica takes its primary's place, as in planned maintenance.

use std::time::Duration;

use redis::{InfoDict, cmd};
use tokio::time::{sleep, timeout};

use super::active::ActiveFault;
use super::context::FaultContext;
use super::{Effect, Error, Server};
use crate::client::Node;

/// The servers give a failover five seconds.
const FAILOVER_TIMEOUT: Duration = Duration::from_secs(6);
const RECHECK: Duration = Duration::from_millis(10);

pub async fn inject(replica: Server<'_>) -> Result<Effect<'_>, Error> {
    let former = replica.context.cluster.primaries().swap_remove(replica.node.shard);
    promote(&replica.node, &former, replica.context).await?;
    Ok(Effect::reversible(async move { promote(&former, &replica.node, replica.context).await }))
}

async fn promote(replica: &Node, primary: &Node, context: &FaultContext<'_>) -> Result<(), Error> {
    let _turn = context.state.election.lock().await;
    let is_silent = silent(primary, context);
    if let Some(lab) = context.lab.filter(|_| !context.cluster.topology().is_cluster()) {
        lab.fail_over(&replica.address, is_silent, context.cluster).await?;
        context.cluster.request_refresh();
        return Ok(());
    }
    // The orderly way needs the primary's help, and then a majority that two shards cannot give.
    let promotion = async {
        if !is_silent {
            until(replica, "master_link_status", "up").await?;
            await_voters(replica, context).await?;
            await_links(context).await?;
        }
        replica
            .ask::<()>(cmd("CLUSTER").arg("FAILOVER").arg(is_silent.then_some("TAKEOVER")))
            .await?;
        until(replica, "role", "master").await
    };
    let too_late = || Error::NotPromoted(replica.address.clone());
    timeout(FAILOVER_TIMEOUT, promotion).await.map_err(|_| too_late())?
}

fn silent(node: &Node, context: &FaultContext<'_>) -> bool {
    context
        .state
        .active
        .on(node.id)
        .iter()
        .any(|fault| matches!(fault, ActiveFault::Dead | ActiveFault::Frozen))
}

/// A node votes only for one that it knows as a replica, in an epoch that it has not voted in.
/// Gossip can take seconds to settle both after an earlier failover; a MEET does it at once.
async fn await_voters(replica: &Node, context: &FaultContext<'_>) -> Result<(), Error> {
    let id: String = replica.ask(cmd("CLUSTER").arg("MYID")).await?;
    let epoch = async |node: &Node| {
        let info: InfoDict = node.ask(cmd("CLUSTER").arg("INFO")).await?;
        Ok::<_, Error>(info.get::<u64>("cluster_current_epoch"))
    };
    for voter in context.cluster.nodes().iter().filter(|node| !silent(node, context)) {
        loop {
            let nodes: String = voter.ask(cmd("CLUSTER").arg("NODES")).await?;
            let known = nodes.lines().any(|line| line.starts_with(&id) && line.contains("slave"));
            if known && epoch(voter).await? <= epoch(replica).await? {
                break;
            }
            // Such as `ID 127.0.0.1:6379@16379 myself,master ...`.
            let own = nodes.lines().find(|line| line.contains("myself")).unwrap_or_default();
            let endpoint: Vec<_> = own.split([' ', ':', '@', ',']).skip(1).take(3).collect();
            replica.ask::<()>(cmd("CLUSTER").arg("MEET").arg(endpoint)).await?;
            sleep(RECHECK * 10).await;
        }
    }
    Ok(())
}

/// Requests and votes are sent once, and only on links that are up. A MEET, also one that formed
/// the cluster, drops a link for a moment.
async fn await_links(context: &FaultContext<'_>) -> Result<(), Error> {
    let (silent, live): (Vec<_>, Vec<_>) =
        context.cluster.nodes().into_iter().partition(|node| silent(node, context));
    let lab = context.lab.ok_or(Error::NotOurs)?;
    let is_unsettled = |line: &str| {
        let mut announced = silent.iter().map(|node| lab.public_address(&node.address));
        let excused = announced.any(|address| line.contains(&format!(" {address}@")));
        !excused && (line.contains("disconnected") || line.contains("handshake"))
    };
    // Twice over, because a node learns only a moment later that the other end dropped a link.
    let mut settled = 0;
    while settled < 2 {
        sleep(RECHECK).await;
        settled += 1;
        for node in &live {
            let nodes: String = node.ask(cmd("CLUSTER").arg("NODES")).await?;
            if nodes.lines().any(is_unsettled) {
                settled = 0;
            }
        }
    }
    Ok(())
}

async fn until(node: &Node, field: &str, value: &str) -> Result<(), Error> {
    while node.info("replication").await?.get::<String>(field).as_deref() != Some(value) {
        sleep(RECHECK).await;
    }
    Ok(())
}
