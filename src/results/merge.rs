//! Joins the slices of a distributed run into an ordinary result.

use super::{Interval, NodeStats, Run, Trial, Warning};
use crate::base::distinct;

/// A slice that starts later than this puts its requests in the wrong intervals.
const LATE_S: f64 = 0.25;

/// `position` is a result's index among those given, from 0.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum MergeError {
    #[error("it is not a slice: only results of `hotshard run --slice` can be merged")]
    Whole { position: usize },
    #[error("it is a slice of another run: all slices need the same scenario, flags and start")]
    Foreign { position: usize },
    #[error("slice {index} is given twice: name each slice once")]
    Repeated { position: usize, index: u32 },
    #[error("slice {index}/{of} is missing: name the folders of all {of} slices")]
    Missing { index: u32, of: u32 },
}

impl MergeError {
    /// Which of the results is at fault, if one is.
    pub fn position(&self) -> Option<usize> {
        match *self {
            Self::Whole { position }
            | Self::Foreign { position }
            | Self::Repeated { position, .. } => Some(position),
            Self::Missing { .. } => None,
        }
    }
}

impl Run {
    /// Adds up the histograms and counters of all the slices of one run, and judges the sum.
    pub fn merge(slices: &[Self]) -> Result<Self, MergeError> {
        let slices = in_order(slices)?;
        // A trial that some slice never ran carried only part of the load.
        let trial_count = slices.iter().map(|slice| slice.trials.len()).min().unwrap_or(0);
        let trial =
            |index: usize| join(slices.iter().map(|slice| slice.trials[index].clone()).collect());
        Ok(Self {
            complete: slices
                .iter()
                .all(|slice| slice.complete && slice.trials.len() == trial_count),
            command: unsliced(&slices[0].command),
            slice: None,
            trials: (0..trial_count).map(trial).collect(),
            ..slices[0].clone()
        })
    }
}

fn in_order(runs: &[Run]) -> Result<Vec<&Run>, MergeError> {
    let mut found: Vec<(u32, &Run)> = Vec::new();
    let mut of = 1;
    for (position, run) in runs.iter().enumerate() {
        let slice = run.slice.as_ref().ok_or(MergeError::Whole { position })?;
        let first = runs[0].slice.as_ref().unwrap_or(slice);
        let same_trials = (run.trials.iter().zip(&runs[0].trials))
            .all(|(a, b)| (a.label(), a.round) == (b.label(), b.round));
        of = first.of.max(1);
        if slice.run_id != first.run_id || slice.of != of || slice.index >= of || !same_trials {
            return Err(MergeError::Foreign { position });
        }
        if found.iter().any(|&(index, _)| index == slice.index) {
            return Err(MergeError::Repeated { position, index: slice.index });
        }
        found.push((slice.index, run));
    }
    let slice = |index| {
        let run = found.iter().find(|(found, _)| *found == index).map(|&(_, run)| run);
        run.ok_or(MergeError::Missing { index, of })
    };
    (0..of).map(slice).collect()
}

/// One trial from its parts, slice 0's first.
fn join(mut parts: Vec<Trial>) -> Trial {
    let all_nodes = parts.iter().flat_map(|part| &part.nodes);
    let unused = |node: &NodeStats| NodeStats {
        demand: 0,
        commands: 0,
        bytes: 0,
        connections: 0,
        ..node.clone()
    };
    let nodes = distinct(all_nodes.map(unused), |a, b| a.address == b.address);
    parts.iter_mut().for_each(|part| reorder(part, &nodes));

    let mut trial = parts[0].plus(&parts[1..]);
    // Every slice read the same servers. Only the first is sure to have seen the preload.
    for (index, node) in trial.nodes.iter_mut().enumerate() {
        let read = parts.iter().map(|part| &part.nodes[index]).find(|it| it.usage.is_some());
        (node.usage, node.readings) =
            read.map(|it| (it.usage, it.readings.clone())).unwrap_or_default();
    }
    trial.started = parts.iter().map(|part| part.started).fold(f64::INFINITY, f64::min);
    trial.generator.threads =
        parts.iter().fold(0, |sum, part| part.generator.threads.saturating_add(sum));
    audit(&mut trial, &parts);

    trial.warnings.retain(|warning| !matches!(warning, Warning::LateStart { .. }));
    for (slice, part) in (0..).zip(&parts) {
        let own = part.warnings.iter().find(|warning| matches!(warning, Warning::LateStart { .. }));
        let by_s = part.started - trial.started;
        let seen = (by_s > LATE_S).then_some(Warning::LateStart { slice, by_s });
        trial.warnings.extend(own.cloned().or(seen));
    }
    trial.judge();
    trial
}

/// Each slice lists the nodes in the order that it found them.
fn reorder(trial: &mut Trial, nodes: &[NodeStats]) {
    let index_of =
        |node: &NodeStats| trial.nodes.iter().position(|own| own.address == node.address);
    let indexes: Vec<Option<usize>> = nodes.iter().map(index_of).collect();
    let phases = trial.phases.iter_mut().map(|phase| &mut phase.demand);
    for demand in phases.chain(trial.intervals.iter_mut().flat_map(Interval::by_node)) {
        *demand =
            indexes.iter().map(|&at| *at.and_then(|at| demand.get(at)).unwrap_or(&0)).collect();
    }
    let own =
        |(node, at): (&NodeStats, &Option<usize>)| at.map_or(node, |at| &trial.nodes[at]).clone();
    trial.nodes = nodes.iter().zip(&indexes).map(own).collect();
}

/// Compares the increments of all slices with what Redis holds, which only slice 0 read.
fn audit(trial: &mut Trial, parts: &[Trial]) {
    if let (Some(sum), Some(read)) = (&mut trial.counters, &parts[0].counters) {
        sum.compare_with(read.stored, false);
    }
    // Several slices may have written the same lost key.
    trial.lost_values = parts.iter().map(|part| part.lost_values).max().unwrap_or(0);
    for warning in &mut trial.warnings {
        let Warning::Unaudited { writes: sum, why: reason } = warning else { continue };
        let alike = |warning: &Warning| match *warning {
            Warning::Unaudited { writes, why } if why == *reason => writes,
            _ => 0,
        };
        let warnings = parts.iter().flat_map(|part| &part.warnings);
        *sum = warnings.map(alike).fold(0, u64::saturating_add);
    }
}

/// The command that offers the whole load from one machine.
fn unsliced(command: &[String]) -> Vec<String> {
    const FLAGS: [&str; 2] = ["--slice", "--start-at"];
    let mut words = command.iter();
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        if FLAGS.contains(&word.as_str()) {
            words.next();
        } else if !word.split_once('=').is_some_and(|(flag, _)| FLAGS.contains(&flag)) {
            kept.push(word.clone());
        }
    }
    kept
}
