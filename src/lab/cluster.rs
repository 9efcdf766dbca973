//! Joining fresh nodes into a cluster.

use std::ops::Range;

use futures_util::future::try_join_all;
use redis::{Cmd, InfoDict, Value};

use super::node::{HOST, Node, Session};
use super::{Error, wait};

const SLOTS: usize = 16_384;

/// The first `shards` nodes become primaries, and the rest follow them in turn.
pub(super) async fn form(nodes: &[Node], shards: usize) -> Result<(), Error> {
    let sessions = try_join_all(nodes.iter().map(Node::session)).await?;
    let (primaries, replicas) = sessions.split_at(shards);

    for (shard, primary) in primaries.iter().enumerate() {
        let slots: Vec<_> = slots_of(shard, shards).collect();
        primary.ask::<()>(cluster("ADDSLOTS").arg(slots)).await?;
    }
    // Distinct epochs and direct introductions save rounds of gossip.
    for (index, session) in sessions.iter().enumerate() {
        session.ask::<()>(cluster("SET-CONFIG-EPOCH").arg(index + 1)).await?;
    }
    for (index, session) in sessions.iter().enumerate() {
        for other in &nodes[..index] {
            session.ask::<()>(cluster("MEET").arg(HOST).arg(other.port())).await?;
        }
    }
    for (replica, primary) in replicas.iter().zip(primaries.iter().cycle()) {
        follow(replica, primary).await?;
    }
    for session in &sessions {
        wait::until("the cluster to form", || sees_all(session, nodes.len())).await?;
    }
    Ok(())
}

fn cluster(subcommand: &str) -> Cmd {
    redis::cmd("CLUSTER").arg(subcommand).to_owned()
}

/// Rounds as `redis-cli --cluster create` does, so a key lands on the same shard in both.
fn slots_of(shard: usize, shards: usize) -> Range<usize> {
    let edge = |shard: usize| (shard * SLOTS + shards / 2) / shards;
    edge(shard)..edge(shard + 1)
}

async fn follow(replica: &Session<'_>, primary: &Session<'_>) -> Result<(), Error> {
    let id: String = primary.ask(&cluster("MYID")).await?;
    wait::until("a replica to meet its primary", || async {
        Ok(replica.ask::<String>(&cluster("NODES")).await?.contains(&id))
    })
    .await?;
    replica.ask(cluster("REPLICATE").arg(id)).await
}

/// Whether this node serves, and would tell a client of every node.
async fn sees_all(session: &Session<'_>, nodes: usize) -> Result<bool, Error> {
    let info: InfoDict = session.ask(&cluster("INFO")).await?;
    if info.get::<String>("cluster_state").as_deref() != Some("ok")
        || info.get("cluster_slots_ok") != Some(SLOTS)
    {
        return Ok(false);
    }
    // Each range is its first slot, its last slot, and then its nodes.
    let ranges: Vec<Vec<Value>> = session.ask(&cluster("SLOTS")).await?;
    Ok(ranges.iter().map(|range| range.len().saturating_sub(2)).sum::<usize>() == nodes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_own_even_ranges_that_cover_every_slot() {
        assert_eq!([0, 1, 2].map(|shard| slots_of(shard, 3).start), [0, 5461, 10_923]);
        for shards in 2..=64 {
            let ranges: Vec<_> = (0..shards).map(|shard| slots_of(shard, shards)).collect();
            assert!(ranges.iter().all(|range| range.len().abs_diff(SLOTS / shards) <= 1));
            assert!(ranges.into_iter().flatten().eq(0..SLOTS));
        }
    }
}
