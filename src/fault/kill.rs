//! `kill`: a server crashes, and comes back empty.

use super::holds::Hold;
use super::{Effect, Error, Server};

pub fn strike(server: Server<'_>) -> Effect<'_> {
    let ticket = server.scene.holds.take(server.node.id, Hold::Dead);
    server.lab.kill(&server.node.address);
    Effect::lasting(async move {
        if !server.scene.holds.release(ticket) {
            return Ok(());
        }
        if *server.scene.over.borrow() {
            // It fails if the replica is down too, and then there is no data to save.
            let _ = hand_over(&server).await;
        }
        server.node.hang_up();
        Ok(server.lab.revive(&server.node.address).await?)
    })
}

/// Finishes a promotion that the end of the trial has overtaken. Otherwise the primary, revived
/// only for the audit, would wipe its replica, and writes that were safe would be counted as lost.
async fn hand_over(Server { node, scene, .. }: &Server<'_>) -> Result<(), Error> {
    let cluster = scene.controls.cluster;
    let topology = cluster.topology();
    let shard = &topology.shards[node.shard];
    if topology.is_cluster()
        && shard.primary == node.id
        && let Some(heir) = shard.replicas.first().map(|&id| cluster.node(id))
        && heir.info("replication").await?.get("master_link_status") == Some("down".to_owned())
    {
        heir.ask::<()>(redis::cmd("CLUSTER").arg("FAILOVER").arg("TAKEOVER")).await?;
    }
    Ok(())
}
