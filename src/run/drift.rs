//! Whether the nodes of a trial were what 1x says.
//!
//! Only work like that of the calibration can tell: other commands have other costs.

use crate::results::{Interval, Phase, Trial, Warning};
use crate::scenario::{Depth, Detect, TrialPlan};

/// A node whose speed is within this share of 1x is what 1x says.
const TOLERANCE: f64 = 0.15;
/// Of a node's commands, this share may be other work: writes, fills and new connections.
const OTHER_WORK: f64 = 0.02;
/// A shorter stretch says more about the quota's pauses than about the node.
const SHORTEST_S: f64 = 1.0;
/// A node that is asked for this many times what it takes is full.
const FULL: f64 = 1.05;

/// 1x as measured under a CPU quota.
#[derive(Clone, Copy, Debug)]
pub(super) struct Calibration {
    pub per_second: f64,
    pub bytes_per_command: f64,
}

impl Calibration {
    /// What the busiest node of an overloaded trial took. The backlog that drains after the last
    /// phase is left out.
    pub fn of(trial: &Trial) -> Option<Self> {
        let (index, node) = trial.nodes.iter().enumerate().max_by_key(|(_, node)| node.demand)?;
        let phase = trial.phases.last()?;
        let intervals = trial.intervals.iter().filter(|it| !trial.phases[it.phase].warmup);
        let commands: u64 = intervals.map(|interval| interval.commands[index]).sum();
        (commands > 0).then(|| Self {
            per_second: phase.rate(commands),
            bytes_per_command: node.bytes as f64 / node.commands as f64,
        })
    }

    /// The node that was furthest from 1x, if it was too far.
    pub fn drift(self, plan: &TrialPlan, trial: &Trial) -> Option<Warning> {
        let mitigation = &plan.mitigation;
        let is_probed = mitigation.uses_detector() && mitigation.detect != Detect::Known;
        let is_alike = plan.changes.is_empty()
            && plan.scenario.apps.workers.is_none()
            && plan.scenario.apps.pipeline != Depth::UNLIMITED
            && !plan.is_counted_by_servers();
        (is_alike && !is_probed).then(|| self.worst_node(trial))?
    }

    fn worst_node(self, trial: &Trial) -> Option<Warning> {
        let nodes = (0..trial.nodes.len()).filter(|&node| only_read(trial, node));
        let speeds = nodes.flat_map(|node| {
            trial.measured_phases().filter_map(move |it| Some((node, self.speed(trial, it, node)?)))
        });
        let off = |&(_, (speed, _)): &(usize, (f64, f64))| (speed - 1.0).abs();
        let worst = speeds.max_by(|a, b| off(a).total_cmp(&off(b)));
        let (node, (speed, demand)) = worst.filter(|it| off(it) > TOLERANCE)?;
        Some(Warning::NodeDrifted { shard: trial.nodes[node].shard, speed, demand })
    }

    /// What a node served and was asked for, in multiples of 1x, while it was full or beyond 1x.
    fn speed(self, trial: &Trial, phase: &Phase, node: usize) -> Option<(f64, f64)> {
        let tells = |it: &&Interval| {
            let (asked, sent) = (it.demand[node] as f64, it.commands[node] as f64);
            it.stats.lagged == 0 && (asked > FULL * sent || sent > self.per_second * it.duration_s)
        };
        let stretch: Vec<_> = trial.intervals_of(phase).filter(tells).collect();
        let sum = |counts: fn(&Interval) -> &Vec<u64>| -> f64 {
            stretch.iter().map(|it| counts(it)[node] as f64).sum()
        };
        let seconds: f64 = stretch.iter().map(|it| it.duration_s).sum();
        let (sent, one_x) = (sum(|it| &it.commands), self.per_second * seconds);
        let size = sum(|it| &it.bytes) / sent / self.bytes_per_command;
        (seconds >= SHORTEST_S && !phase.closed_loop && (size - 1.0).abs() <= TOLERANCE)
            .then(|| (sent / one_x, sum(|it| &it.demand) / one_x))
    }
}

fn only_read(trial: &Trial, node: usize) -> bool {
    let node = &trial.nodes[node];
    let writes = trial.total.offered.saturating_sub(trial.costs.reads + trial.costs.edge_hits);
    let fills = trial.origin.as_ref().map_or(0, |origin| origin.queries);
    let connections = node.usage.and_then(|usage| usage.connections).unwrap_or(0);
    let other = writes + fills + connections + trial.costs.invalidations;
    trial.faults.is_empty() && other as f64 <= OTHER_WORK * node.commands as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Verdict::{Fail, Inconclusive, Pass};
    use crate::results::sample::{STEP_S, Spike, fault, overloaded, spike};

    const ONE_X: Calibration = Calibration { per_second: 10_000.0, bytes_per_command: 100.0 };

    /// A judged trial whose first node is asked for `demand` in the sale, and serves up to `speed`.
    fn played(base: Spike, demand: u64, speed: u64) -> Trial {
        let mut trial = Spike { demand: vec![demand, 100, 100], ..base }.trial();
        for it in &mut trial.intervals {
            it.commands =
                it.demand.iter().map(|&n| n.min((speed as f64 * STEP_S) as u64)).collect();
            it.bytes = it.commands.iter().map(|commands| commands * 100).collect();
        }
        trial.nodes.iter_mut().for_each(|node| node.commands = node.demand);
        trial.costs.reads = trial.total.offered;
        trial.warnings.extend(ONE_X.worst_node(&trial));
        trial.with(Trial::judge)
    }

    #[test]
    fn a_verdict_stands_unless_a_true_node_could_have_changed_it() {
        let outcome = |trial: Trial| (trial.drifted(), trial.verdict.unwrap());
        assert_eq!(outcome(played(overloaded(), 16_000, 10_500)), (false, Fail));
        assert_eq!(outcome(played(overloaded(), 16_000, 7_000)), (true, Fail));
        assert_eq!(outcome(played(overloaded(), 16_000, 13_000)), (true, Fail));
        assert_eq!(outcome(played(overloaded(), 9_000, 7_000)), (true, Inconclusive));
        assert_eq!(outcome(played(spike("fix"), 12_000, 13_000)), (true, Inconclusive));
        assert_eq!(outcome(played(spike("fix"), 6_000, 13_000)), (false, Pass));
    }

    #[test]
    fn other_work_is_no_sign_of_drift() {
        let changes: [fn(&mut Trial); 3] = [
            |trial| trial.costs.reads /= 2,
            |trial| trial.faults.push(fault("freeze", 3.0, 4.0)),
            |trial| trial.intervals.iter_mut().for_each(|it| it.bytes[0] *= 2),
        ];
        for change in changes {
            assert_eq!(ONE_X.worst_node(&played(overloaded(), 16_000, 7_000).with(change)), None);
        }
    }
}
