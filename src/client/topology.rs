//! Which node serves which slot, at one moment.

use redis::{FromRedisValue, Value};

use super::NodeId;
use crate::keyspace::{Slot, SlotMap};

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
    /// The primary, then its replicas. An unknown host is empty.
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

/// The replicas that a standalone primary lists in its reply to ROLE.
pub(super) fn replicas_in(role: &Value) -> Vec<(String, u16)> {
    let replicas = role.as_sequence().and_then(|fields| fields.get(2)?.as_sequence());
    replicas.unwrap_or_default().iter().filter_map(endpoint).collect()
}

fn endpoint(node: &Value) -> Option<(String, u16)> {
    let [host, port, ..] = node.as_sequence()? else { return None };
    Some((read::<Option<String>>(host)?.unwrap_or_default(), read(port)?))
}

fn read<T: FromRedisValue>(value: &Value) -> Option<T> {
    T::from_redis_value_ref(value).ok()
}
