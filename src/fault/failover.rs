//! `failover`: a replica takes its primary's place, as in planned maintenance.

use std::time::Duration;

use redis::cmd;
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
    let is_silent =
        scene.holds.on(primary.id).iter().any(|hold| matches!(hold, Hold::Dead | Hold::Frozen));
    let promotion = async {
        if !is_silent {
            until(replica, "master_link_status", "up").await?;
        }
        replica
            .ask::<()>(cmd("CLUSTER").arg("FAILOVER").arg(is_silent.then_some("TAKEOVER")))
            .await?;
        until(replica, "role", "master").await
    };
    let too_late = || Error::NotPromoted(replica.address.clone());
    timeout(PATIENCE, promotion).await.map_err(|_| too_late())?
}

async fn until(node: &Node, field: &str, value: &str) -> Result<(), Error> {
    while node.info("replication").await?.get::<String>(field).as_deref() != Some(value) {
        sleep(RECHECK).await;
    }
    Ok(())
}
