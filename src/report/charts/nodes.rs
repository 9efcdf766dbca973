//! Each node's demand, against what one node can serve.

use super::scoreboard::limit;
use crate::base::figures::rate;
use crate::report::draw::{Axis, Column, Columns, Stack};
use crate::report::summary::{Metric, Summary, TrialSummary, Unit, role};
use crate::results::{NodeStats, Role};

pub fn demand(summary: &Summary) -> Columns {
    let stack = |entry: &TrialSummary| Stack {
        trial: entry.index,
        name: entry.label.clone(),
        pen: super::pens::pen(summary, entry),
        note: Metric::Skew
            .of(entry)
            .filter(|_| entry.trial.nodes.len() > 1)
            .map(|skew| format!("skew {skew:.1}"))
            .unwrap_or_default(),
        columns: columns(entry),
    };
    let stacks: Vec<Stack> = summary.entries.iter().map(stack).collect();
    let limit = limit(summary, Metric::Peak);
    let values = stacks.iter().flat_map(|stack| &stack.columns).map(|column| column.value);
    let axis = Axis::fitting(values.chain(limit.map(|limit| limit.value)), Unit::PerSecond);
    let mut nodes = summary.entries.iter().flat_map(|entry| &entry.trial.nodes);
    let legend = if nodes.any(|node| node.role == Role::Replica) { " (replicas pale)" } else { "" };
    let title = format!("Demand on each node{}{legend}", summary.during());
    Columns { title, axis: axis.padded(0.08), limit, height: 310.0, stacks }
}

fn columns(entry: &TrialSummary) -> Vec<Column> {
    let mut nodes: Vec<(&NodeStats, &u64)> =
        entry.trial.nodes.iter().zip(&entry.phase.demand).collect();
    nodes.sort_by_key(|(node, _)| (node.shard, node.role == Role::Replica));
    let column = |(node, &commands): (&NodeStats, &u64)| {
        let value = entry.rate(commands, entry.phase.duration_s);
        let pale = node.role == Role::Replica;
        let role = role(node);
        let tip = format!("{} · shard {}, {role}: {}", entry.label, node.shard, rate(value));
        Column { value, pale, label: node.shard.to_string(), tip }
    };
    nodes.into_iter().map(column).collect()
}
