//! Each node's demand, against what one node can serve.

use super::board::limit;
use crate::report::draw::{Axis, Column, Columns, Stack};
use crate::report::story::{Entry, Metric, Story, Unit};
use crate::results::figures::rate;
use crate::results::{Node, Role};

pub fn demand(story: &Story) -> Columns {
    let stack = |entry: &Entry| Stack {
        trial: entry.index,
        name: entry.label.clone(),
        pen: super::pen(story, entry),
        note: Metric::Skew
            .of(entry)
            .filter(|_| entry.trial.nodes.len() > 1)
            .map(|skew| format!("skew {skew:.1}"))
            .unwrap_or_default(),
        columns: columns(entry),
    };
    let stacks: Vec<Stack> = story.entries.iter().map(stack).collect();
    let limit = limit(story, Metric::Peak);
    let values = stacks.iter().flat_map(|stack| &stack.columns).map(|column| column.value);
    let axis = Axis::fitting(values.chain(limit.map(|limit| limit.value)), Unit::PerSecond);
    let mut nodes = story.entries.iter().flat_map(|entry| &entry.trial.nodes);
    let key = if nodes.any(|node| node.role == Role::Replica) { " (replicas pale)" } else { "" };
    let title = format!("Demand on each node{}{key}", story.during());
    Columns { title, axis: axis.padded(0.08), limit, height: 310.0, stacks }
}

fn columns(entry: &Entry) -> Vec<Column> {
    let mut nodes: Vec<(&Node, &u64)> = entry.trial.nodes.iter().zip(&entry.phase.demand).collect();
    nodes.sort_by_key(|(node, _)| (node.shard, node.role == Role::Replica));
    let column = |(node, &commands): (&Node, &u64)| {
        let (value, pale) =
            (entry.rate(commands, entry.phase.duration_s), node.role == Role::Replica);
        let role = if pale { "replica" } else { "primary" };
        let tip = format!("{} · shard {}, {role}: {}", entry.label, node.shard, rate(value));
        Column { value, pale, label: node.shard.to_string(), tip }
    };
    nodes.into_iter().map(column).collect()
}
