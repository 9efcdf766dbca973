//! A snapshot of the slot map: which node serves which slot.

use std::collections::HashMap;

use redis::{FromRedisValue, Value};

use super::NodeId;
use crate::workload::keyspace::{Slot, SlotMap};

/// What a cluster announces for a node whose host it does not know.
pub(super) const UNKNOWN_HOST: &str = "?";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology {
    pub shards: Vec<Shard>,
    /// The shard of each slot; empty for a standalone server.
    pub(super) slots: Vec<u16>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shard {
    pub primary: NodeId,
    pub replicas: Vec<NodeId>,
}

impl Topology {
    #[inline]
    pub fn is_cluster(&self) -> bool {
        !self.slots.is_empty()
    }

    /// The number of the shard whose primary now serves `slot`. `primary` is absent for a node that
    /// is new to us, and `primaries` are all that serve a slot now.
    ///
    /// A shard is identified by its primary, or by the node that replaced it. Replicas are ignored,
    /// because they move between shards.
    pub(super) fn shard_led_by(
        &self,
        primary: Option<NodeId>,
        slot: usize,
        primaries: &[NodeId],
    ) -> Option<usize> {
        let is_led = |&shard: &usize| Some(self.shards[shard].primary) == primary;
        let mut led = (0..self.shards.len()).filter(is_led);
        let former = self.slots.get(slot).map(|&shard| usize::from(shard));
        let succeeded = former.filter(|&shard| {
            self.shards.get(shard).is_some_and(|shard| !primaries.contains(&shard.primary))
        });
        // A primary that gave all its slots away may have been promoted in another shard since.
        let has_slots =
            |&shard: &usize| former == Some(shard) || self.slots.contains(&(shard as u16));
        led.clone().find(has_slots).or(succeeded).or_else(|| led.next())
    }
}

impl SlotMap for Topology {
    fn owners(&self) -> Vec<usize> {
        (0..self.shards.len())
            .filter(|&shard| !self.is_cluster() || self.slots.contains(&(shard as u16)))
            .collect()
    }

    #[inline]
    fn shard_of(&self, slot: Slot) -> usize {
        self.slots.get(slot.index()).map_or(0, |&shard| shard.into())
    }
}

/// One row of CLUSTER SLOTS.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct SlotRange {
    pub slots: std::ops::RangeInclusive<usize>,
    /// The primary, then its replicas. An empty host is that of the node that replied.
    pub nodes: Vec<(String, u16)>,
}

impl SlotRange {
    /// In the order of their slots; `None` if the reply has another shape.
    pub fn parse_all(reply: &Value) -> Option<Vec<Self>> {
        let mut ranges: Vec<_> =
            reply.as_sequence()?.iter().map(Self::parse).collect::<Option<_>>()?;
        ranges.sort_by_key(|range| *range.slots.start());
        Some(ranges)
    }

    fn parse(row: &Value) -> Option<Self> {
        let [first, last, nodes @ ..] = row.as_sequence()? else { return None };
        let nodes: Vec<_> = nodes.iter().map(endpoint).collect::<Option<_>>()?;
        let (first, last) = (read(first)?, read(last)?);
        (first <= last && last < Slot::COUNT && !nodes.is_empty())
            .then_some(Self { slots: first..=last, nodes })
    }
}

fn endpoint(node: &Value) -> Option<(String, u16)> {
    let [host, port, more @ ..] = node.as_sequence()? else { return None };
    let host = read::<Option<String>>(host)?.unwrap_or_default();
    // A node that lacks the kind of address that the cluster prefers lists its others after its id.
    let others = more.get(1).filter(|_| host == UNKNOWN_HOST);
    let ip = others.and_then(read::<HashMap<String, String>>).and_then(|mut it| it.remove("ip"));
    Some((ip.unwrap_or(host), read(port)?))
}

fn read<T: FromRedisValue>(value: &Value) -> Option<T> {
    T::from_redis_value_ref(value).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shard_keeps_its_number_through_a_failover_and_wherever_replicas_go() {
        let shard = |primary, replica| Shard { primary, replicas: vec![replica] };
        let known = Topology { shards: vec![shard(0, 1), shard(2, 3)], slots: vec![0, 0, 1, 1] };
        assert_eq!(known.shard_led_by(Some(2), 2, &[0, 2]), Some(1));
        // Promoted, in its own shard and in one that it had moved to.
        assert_eq!(known.shard_led_by(Some(3), 2, &[0, 3]), Some(1));
        assert_eq!(known.shard_led_by(Some(1), 2, &[0, 1]), Some(1));
        // A slot moves to another shard, and to a new one.
        assert_eq!(known.shard_led_by(Some(0), 2, &[0, 2]), Some(0));
        assert_eq!(known.shard_led_by(None, 2, &[0, 2]), None);
    }

    #[test]
    fn a_node_with_an_unknown_host_is_reached_at_its_ip_and_not_at_the_node_that_replied() {
        let node = |others: &str| {
            let wire = format!("*4\r\n+?\r\n:7000\r\n+id\r\n{others}");
            endpoint(&redis::parse_redis_value(wire.as_bytes()).unwrap()).unwrap().0
        };
        assert_eq!(node("*2\r\n+ip\r\n+10.0.0.7\r\n"), "10.0.0.7");
        assert_eq!(node("*0\r\n"), UNKNOWN_HOST);
    }
}
