//! Which nodes a fault means, as the cluster stands now.

use std::sync::Arc;

use super::Error;
use super::context::FaultContext;
use crate::client::{Node, NodeId, Shard, Topology};
use crate::scenario::{Action, Members, NodeRef};
use crate::workload::keyspace::{Part, Slot, SlotMap};

/// Empty for a fault that acts on no node.
pub fn nodes(action: &Action, context: &FaultContext<'_>) -> Result<Vec<Arc<Node>>, Error> {
    let topology = context.cluster.topology();
    let hot = topology.shard_of(hot_slot(context, &topology));
    let mut shards = topology.shards.clone();
    if let Action::Failover(_) = action {
        // Gossip can take half a node timeout to list a demoted primary as a replica.
        for node in context.cluster.nodes() {
            if let Some(shard) = shards.get_mut(node.shard)
                && shard.replicas.is_empty()
                && shard.primary != node.id
            {
                shard.replicas.push(node.id);
            }
        }
    }
    let ids = pick(action, &shards, hot)?;
    Ok(ids.into_iter().map(|id| context.cluster.node(id)).collect())
}

/// The slot of the hottest key. Where a layout has broken that key up, the slot of a piece: if
/// possible one on the key's own shard, so that every trial of a run loses the same shard.
pub fn hot_slot(context: &FaultContext<'_>, topology: &Topology) -> Slot {
    let FaultContext { keyspace, hottest, .. } = *context;
    let whole = keyspace.slot(hottest.at(Part::Whole));
    let slots =
        keyspace.layout(hottest).redis_keys(hottest).map(|redis_key| keyspace.slot(redis_key));
    slots.min_by_key(|&slot| topology.shard_of(slot) != topology.shard_of(whole)).unwrap_or(whole)
}

fn pick(action: &Action, shards: &[Shard], hot: usize) -> Result<Vec<NodeId>, Error> {
    let Some((named, members)) = action.needs().acts_on.nodes() else { return Ok(Vec::new()) };
    let indexes = match named {
        NodeRef::HotPrimary | NodeRef::HotReplica => hot..hot + 1,
        NodeRef::All => 0..shards.len(),
        NodeRef::Shard(number) if number as usize <= shards.len() => {
            number as usize - 1..number as usize
        }
        NodeRef::Shard(number) => return Err(Error::NoShard { number, shards: shards.len() }),
    };
    let mut nodes = Vec::new();
    for index in indexes {
        let Shard { primary, replicas } = &shards[index];
        let first_replica = || replicas.first().ok_or(Error::NoReplica(index + 1));
        match (members, named) {
            (_, NodeRef::HotReplica) | (Members::FirstReplica, _) => nodes.push(*first_replica()?),
            (Members::Replicas, _) => nodes.extend(first_replica().map(|_| replicas)?),
            (Members::Any, NodeRef::All) => nodes.extend([primary].into_iter().chain(replicas)),
            (Members::Any | Members::Primary, _) => nodes.push(*primary),
        }
    }
    Ok(nodes)
}

#[cfg(test)]
mod tests {
    use NodeRef::{All, HotPrimary, HotReplica};

    use super::*;

    /// The second shard is hot, and has failed over.
    fn picked(action: Action) -> Result<Vec<NodeId>, String> {
        let shards =
            [Shard { primary: 0, replicas: vec![1] }, Shard { primary: 4, replicas: vec![2, 3] }];
        pick(&action, &shards, 1).map_err(|error| error.to_string())
    }

    #[test]
    fn a_name_means_the_nodes_that_the_fault_can_act_on() {
        for (action, nodes) in [
            (Action::Kill(HotPrimary), vec![4]),
            (Action::Kill(HotReplica), vec![2]),
            (Action::Kill(NodeRef::Shard(1)), vec![0]),
            (Action::Partition(All), vec![0, 1, 4, 2, 3]),
            (Action::Flush(All), vec![0, 4]),
            (Action::Failover(All), vec![1, 2]),
            (Action::ReplicationLag(HotPrimary), vec![2, 3]),
            (Action::ReplicationLag(HotReplica), vec![2]),
            (Action::MigrateSlot, vec![4]),
            (Action::SlowOrigin(2.0), vec![]),
        ] {
            assert_eq!(picked(action.clone()), Ok(nodes), "{action}");
        }
    }

    #[test]
    fn a_node_that_is_not_there_is_named() {
        let missing = picked(Action::Partition(NodeRef::Shard(3)));
        assert_eq!(missing.unwrap_err(), "there is no shard 3, only 2");
        let alone = pick(&Action::Partition(HotReplica), &[Shard::default()], 0);
        assert_eq!(alone.unwrap_err().to_string(), "shard 1 has no replica");
    }
}
