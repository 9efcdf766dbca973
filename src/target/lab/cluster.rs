//! Joining fresh nodes into a cluster.

use std::ops::Range;

use redis::{Cmd, InfoDict, Value};

use super::node::{HOST, LabNode};
use super::{Error, wait};
use crate::workload::keyspace::Slot;

/// The first `shards` nodes become primaries, and the rest follow them in turn.
pub(super) async fn form(nodes: &[LabNode], shards: usize) -> Result<(), Error> {
    let (primaries, replicas) = nodes.split_at(shards);

    for (shard, primary) in primaries.iter().enumerate() {
        let slots: Vec<_> = slots_of(shard, shards).collect();
        primary.ask::<()>(cluster("ADDSLOTS").arg(slots)).await?;
    }
    // Distinct epochs and direct introductions save rounds of gossip.
    for (index, node) in nodes.iter().enumerate() {
        node.ask::<()>(cluster("SET-CONFIG-EPOCH").arg(index + 1)).await?;
    }
    for (index, node) in nodes.iter().enumerate() {
        for other in &nodes[..index] {
            node.ask::<()>(cluster("MEET").arg(HOST).arg(other.port())).await?;
        }
    }
    for (replica, primary) in replicas.iter().zip(primaries.iter().cycle()) {
        follow(replica, primary).await?;
    }
    for node in nodes {
        wait::until("the cluster to form", || sees_all(node, nodes.len())).await?;
    }
    Ok(())
}

fn cluster(subcommand: &str) -> Cmd {
    redis::cmd("CLUSTER").arg(subcommand).to_owned()
}

/// Rounds as `redis-cli --cluster create` does, so a key lands on the same shard in both.
fn slots_of(shard: usize, shards: usize) -> Range<usize> {
    let edge = |shard: usize| (shard * Slot::COUNT + shards / 2) / shards;
    edge(shard)..edge(shard + 1)
}

async fn follow(replica: &LabNode, primary: &LabNode) -> Result<(), Error> {
    let id: String = primary.ask(&cluster("MYID")).await?;
    wait::until("a replica to meet its primary", || async {
        Ok(replica.ask::<String>(&cluster("NODES")).await?.contains(&id))
    })
    .await?;
    replica.ask(cluster("REPLICATE").arg(id)).await
}

/// Whether this node serves, and would tell a client of every node.
async fn sees_all(node: &LabNode, nodes: usize) -> Result<bool, Error> {
    let info: InfoDict = node.ask(&cluster("INFO")).await?;
    if info.get::<String>("cluster_state").as_deref() != Some("ok")
        || info.get("cluster_slots_ok") != Some(Slot::COUNT)
    {
        return Ok(false);
    }
    // Each range is its first slot, its last slot, and then its nodes.
    let ranges: Vec<Vec<Value>> = node.ask(&cluster("SLOTS")).await?;
    Ok(ranges.iter().map(|range| range.len().saturating_sub(2)).sum::<usize>() == nodes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::keyspace::{EvenShards, SlotMap};

    #[test]
    fn a_forecast_puts_each_slot_on_the_shard_that_the_lab_does() {
        let slots = (0..65_536_u32).map(|number| Slot::of(&number.to_be_bytes()));
        for (slot, shards) in slots.flat_map(|slot| [(slot, 3), (slot, 7)]) {
            assert!(slots_of(EvenShards(shards).shard_of(slot), shards).contains(&slot.index()));
        }
    }

    #[test]
    fn shards_own_even_ranges_that_cover_every_slot() {
        assert_eq!([0, 1, 2].map(|shard| slots_of(shard, 3).start), [0, 5461, 10_923]);
        for shards in 2..=64 {
            let ranges: Vec<_> = (0..shards).map(|shard| slots_of(shard, shards)).collect();
            assert!(ranges.iter().all(|range| range.len().abs_diff(Slot::COUNT / shards) <= 1));
            assert!(ranges.into_iter().flatten().eq(0..Slot::COUNT));
        }
    }
}
