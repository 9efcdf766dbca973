//! `kill`: a server crashes, and comes back empty.

use super::active::ActiveFault;
use super::{Effect, Error, Server};

pub fn inject(server: Server<'_>) -> Effect<'_> {
    let id = server.context.state.active.take(server.node.id, ActiveFault::Dead);
    server.lab.kill(&server.node.address);
    Effect::lasting(async move {
        if !server.context.state.active.release(id) {
            return Ok(());
        }
        if *server.context.state.over.borrow() {
            // It fails if the replica is down too, and then there is no data to save.
            let _ = hand_over(&server).await;
        }
        server.node.hang_up();
        Ok(server.lab.revive(&server.node.address).await?)
    })
}

/// Finishes a promotion that the end of the trial has overtaken. Otherwise the primary, revived
/// only for the audit, would wipe its replica, and writes that were safe would be counted as lost.
async fn hand_over(Server { node, context, .. }: &Server<'_>) -> Result<(), Error> {
    let cluster = context.cluster;
    let topology = cluster.topology();
    let shard = &topology.shards[node.shard];
    if topology.is_cluster()
        && shard.primary == node.id
        && let Some(successor) = shard.replicas.first().map(|&id| cluster.node(id))
        && successor.info("replication").await?.get("master_link_status") == Some("down".to_owned())
    {
        successor.ask::<()>(redis::cmd("CLUSTER").arg("FAILOVER").arg("TAKEOVER")).await?;
    }
    Ok(())
}
