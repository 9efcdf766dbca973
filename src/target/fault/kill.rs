//! `kill`: a server crashes, and comes back empty.

use super::active::ActiveFault;
use super::{Effect, FaultContext, Server};

/// No election moves a shard under the audit, and a node answers reads though its cluster has lost
/// its majority, or it has lost its primary.
const FOR_THE_AUDIT: [(&str, &str); 3] = [
    ("cluster-replica-no-failover", "yes"),
    ("cluster-allow-reads-when-down", "yes"),
    ("replica-serve-stale-data", "yes"),
];

/// A server that is dead when the trial ends stays dead. Revived, it would wipe its replicas, and
/// the audit would find a loss that the trial never had.
pub fn inject(Server { node, lab, context }: Server<'_>) -> Effect<'_> {
    let id = context.state.active.take(node.id, ActiveFault::Dead);
    lab.kill(&node.address);
    Effect::lasting(async move {
        if *context.state.over.borrow() || !context.state.active.release(id) {
            return Ok(());
        }
        node.hang_up();
        Ok(lab.revive(&node.address).await?)
    })
}

/// If any server was left dead, makes sure that the others can be read.
pub async fn keep_survivors_readable(context: &FaultContext<'_>) {
    let mut nodes = context.cluster.nodes();
    if nodes.extract_if(.., |node| context.is_dead(node)).count() == 0 {
        return;
    }
    for Server { node, .. } in nodes.into_iter().filter_map(|node| context.server(node).ok()) {
        for setting in FOR_THE_AUDIT {
            // If the audit needs this node and cannot read it, the audit says so.
            let _ = node.ask::<()>(redis::cmd("CONFIG").arg("SET").arg(setting)).await;
        }
    }
}
