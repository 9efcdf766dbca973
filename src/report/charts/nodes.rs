//! Each node's load, against what one node can take.

use super::scoreboard::limit;
use crate::base::figures::{bytes, rate};
use crate::report::draw::{Axis, Column, Columns, Limit, Stack};
use crate::report::summary::{Metric, Summary, TrialSummary, Unit, role};
use crate::results::{NodeStats, Phase, Resource, Role};

/// Bytes if a link filled, and else commands.
pub fn load(summary: &Summary) -> Columns {
    traffic(summary).unwrap_or_else(|| demand(summary))
}

pub fn demand(summary: &Summary) -> Columns {
    let stack = |entry: &TrialSummary| {
        let skew = Metric::Skew.of(entry).map(|skew| format!("skew {skew:.1}"));
        stack(summary, entry, &entry.phase.demand, skew, rate)
    };
    let stacks = summary.entries.iter().map(stack).collect();
    chart(summary, "Demand on each node", stacks, limit(summary, Metric::Peak), Unit::PerSecond)
}

/// Each node's bytes against its link, if a link filled in any trial.
pub fn traffic(summary: &Summary) -> Option<Columns> {
    let link = |entry: &TrialSummary| entry.trial.setup.bandwidth_limit;
    let filled = summary.entries.iter().find(|TrialSummary { trial, .. }| {
        let mut all = trial.measured_phases().flat_map(|phase| trial.bottlenecks(phase));
        all.any(|bottleneck| bottleneck.kind == Resource::Link)
    })?;
    let alike = summary.entries.iter().all(|entry| link(entry) == link(filled));
    let label = if alike { "one node's link" } else { "the link that filled" };
    let limit = Limit { value: link(filled)? as f64, label };
    let stack = |entry: &TrialSummary| {
        let carried = |node: usize| {
            let intervals = entry.trial.intervals_of(&entry.phase);
            intervals.filter_map(|it| it.bytes.get(node).copied()).fold(0, u64::saturating_add)
        };
        let in_bytes = Phase {
            demand: (0..entry.trial.nodes.len()).map(carried).collect(),
            ..Phase::default()
        };
        let skew = entry.trial.skew_in(&in_bytes).map(|skew| format!("byte skew {skew:.1}"));
        stack(summary, entry, &in_bytes.demand, skew, |value| format!("{}/s", bytes(value as u64)))
    };
    let stacks = summary.entries.iter().map(stack).collect();
    Some(chart(summary, "Bytes a second at each node", stacks, Some(limit), Unit::Bytes))
}

fn chart(
    summary: &Summary,
    subject: &str,
    stacks: Vec<Stack>,
    limit: Option<Limit>,
    unit: Unit,
) -> Columns {
    let values = stacks.iter().flat_map(|stack| &stack.columns).map(|column| column.value);
    let axis = Axis::fitting(values.chain(limit.map(|limit| limit.value)), unit);
    let mut nodes = summary.entries.iter().flat_map(|entry| &entry.trial.nodes);
    let legend = if nodes.any(|node| node.role == Role::Replica) { " (replicas pale)" } else { "" };
    let title = format!("{subject}{}{legend}", summary.during());
    Columns { title, axis: axis.padded(0.08), limit, height: 310.0, stacks }
}

/// `counts` has one for each node, over the phase in focus.
fn stack(
    summary: &Summary,
    entry: &TrialSummary,
    counts: &[u64],
    skew: Option<String>,
    show: fn(f64) -> String,
) -> Stack {
    let mut nodes: Vec<(&NodeStats, &u64)> = entry.trial.nodes.iter().zip(counts).collect();
    nodes.sort_by_key(|(node, _)| (node.shard, node.role == Role::Replica));
    let column = |(node, &count): (&NodeStats, &u64)| {
        let value = entry.rate(count, entry.phase.duration_s);
        let pale = node.role == Role::Replica;
        let role = role(node);
        let tip = format!("{} · shard {}, {role}: {}", entry.label, node.shard, show(value));
        Column { value, pale, label: node.shard.to_string(), tip }
    };
    Stack {
        trial: entry.index,
        name: entry.label.clone(),
        pen: super::pens::pen(summary, entry),
        note: skew.filter(|_| entry.trial.nodes.len() > 1).unwrap_or_default(),
        columns: nodes.into_iter().map(column).collect(),
    }
}
