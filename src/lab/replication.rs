//! Waiting for replicas.

use std::collections::HashMap;

use futures_util::future::try_join_all;
use redis::InfoDict;

use super::node::{Node, Session};
use super::{Error, wait};

/// Waits until each replica is linked to its primary, and has all that the primary has now.
pub(super) async fn catch_up(nodes: &[Node]) -> Result<(), Error> {
    let alive = nodes.iter().filter(|node| !node.server().is_killed());
    let sessions = try_join_all(alive.map(Node::session)).await?;
    let states = try_join_all(sessions.iter().map(state)).await?;
    let by_port: HashMap<_, _> =
        sessions.iter().zip(&states).map(|pair| (pair.0.node.port(), pair)).collect();

    for (replica, at_first) in sessions.iter().zip(&states) {
        let primary = at_first.get("master_port").and_then(|port: u16| by_port.get(&port));
        let Some(&(primary, written)) = primary else { continue };
        wait::until("a replica to catch up", || async {
            let now = state(replica).await?;
            Ok(now.get::<String>("master_link_status").as_deref() == Some("up")
                && now.get::<i64>("slave_repl_offset") >= written.get("master_repl_offset")
                && streams_to(primary, replica.node).await?)
        })
        .await?;
    }
    Ok(())
}

async fn state(session: &Session<'_>) -> Result<InfoDict, Error> {
    session.ask(redis::cmd("INFO").arg("replication")).await
}

/// Whether `primary` is done with the first sync, and passes writes on as they come.
async fn streams_to(primary: &Session<'_>, replica: &Node) -> Result<bool, Error> {
    let info: String = primary.ask(redis::cmd("INFO").arg("replication")).await?;
    Ok(info.contains(&format!("port={},state=online", replica.port())))
}
