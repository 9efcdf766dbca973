//! `failover`: a replica takes its primary's place, as in planned maintenance.

use std::time::Duration;

use redis::{InfoDict, cmd};
use tokio::time::{sleep, timeout};

use super::holds::Hold;
use super::{Effect, Error, Scene, Server};
use crate::client::Node;

/// The servers give a failover five seconds.
const PATIENCE: Duration = Duration::from_secs(6);
const RECHECK: Duration = Duration::from_millis(10);

pub async fn strike(replica: Server<'_>) -> Result<Effect<'_>, Error> {
    let former = replica.scene.controls.cluster.primaries().swap_remove(replica.node.shard);
    promote(&replica.node, &former, replica.scene).await?;
    Ok(Effect::reversible(async move { promote(&former, &replica.node, replica.scene).await }))
}

async fn promote(replica: &Node, primary: &Node, scene: &Scene<'_>) -> Result<(), Error> {
    let _turn = scene.election.lock().await;
    // The orderly way needs the primary's help, and then a majority that two shards cannot give.
    let is_silent = silent(primary, scene);
    let promotion = async {
        if !is_silent {
            until(replica, "master_link_status", "up").await?;
            canvass(replica, scene).await?;
            await_links(scene).await?;
        }
        replica
            .ask::<()>(cmd("CLUSTER").arg("FAILOVER").arg(is_silent.then_some("TAKEOVER")))
            .await?;
        until(replica, "role", "master").await
    };
    let too_late = || Error::NotPromoted(replica.address.clone());
    timeout(PATIENCE, promotion).await.map_err(|_| too_late())?
}

fn silent(node: &Node, scene: &Scene<'_>) -> bool {
    scene.holds.on(node.id).iter().any(|hold| matches!(hold, Hold::Dead | Hold::Frozen))
}

/// A node votes only for one that it knows as a replica, in an epoch that it has not voted in.
/// Gossip can take seconds to settle both after an earlier failover; a MEET does it at once.
async fn canvass(replica: &Node, scene: &Scene<'_>) -> Result<(), Error> {
    let id: String = replica.ask(cmd("CLUSTER").arg("MYID")).await?;
    let epoch = async |node: &Node| {
        let info: InfoDict = node.ask(cmd("CLUSTER").arg("INFO")).await?;
        Ok::<_, Error>(info.get::<u64>("cluster_current_epoch"))
    };
    for voter in scene.controls.cluster.nodes().iter().filter(|node| !silent(node, scene)) {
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
async fn await_links(scene: &Scene<'_>) -> Result<(), Error> {
    let (silent, live): (Vec<_>, Vec<_>) =
        scene.controls.cluster.nodes().into_iter().partition(|node| silent(node, scene));
    let is_unsettled = |line: &str| {
        let excused = silent.iter().any(|node| line.contains(&format!(" {}@", node.address)));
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
