//! What befell the servers during a trial: the scenario's faults, and failovers of their own.

use std::cell::RefCell;
use std::convert::Infallible;

use crate::client::Cluster;
use crate::fault::Struck;
use crate::os::clock::Moment;
use crate::results::{Fault, Trial, Warning};
use crate::scenario::{Action, Scenario};

/// The shards that changed their primary, and when that was seen.
#[derive(Default)]
pub struct Promotions(RefCell<Vec<(usize, Moment)>>);

impl Promotions {
    pub async fn watch(&self, cluster: &Cluster) -> Infallible {
        let mut changes = cluster.watch_topology();
        let mut before = changes.borrow_and_update().clone();
        while changes.changed().await.is_ok() {
            let after = changes.borrow_and_update().clone();
            let pairs = before.shards.iter().zip(&after.shards).enumerate();
            let promoted = pairs.filter(|(_, (before, after))| before.primary != after.primary);
            self.0.borrow_mut().extend(promoted.map(|(shard, _)| (shard, Moment::now())));
            before = after;
        }
        std::future::pending().await
    }
}

pub fn record(
    trial: &mut Trial,
    scenario: &Scenario,
    start: Moment,
    struck: Vec<Struck>,
    promotions: Promotions,
) {
    let seconds = |moment: Moment| (moment - start).as_secs_f64();
    for Struck { label, start, end, failure } in struck {
        trial
            .warnings
            .extend(failure.map(|reason| Warning::FaultFailed { label: label.clone(), reason }));
        trial.faults.push(Fault {
            label,
            start_s: seconds(start),
            end_s: end.map(seconds),
            planned: true,
            recovery_s: None,
        });
    }
    let causes = scenario.faults.iter().filter(|fault| {
        matches!(fault.action, Action::Kill(_) | Action::Freeze(_) | Action::Failover(_))
    });
    let first_cause = causes.map(|fault| start + fault.at).min().unwrap_or(Moment::NEVER);
    for (shard, seen) in promotions.0.take().into_iter().filter(|&(_, seen)| seen < first_cause) {
        let (shard, at_s) = (shard as u32 + 1, seconds(seen));
        // The primary went quiet some time before it was replaced: when requests began to fail.
        let earlier = trial
            .intervals
            .iter()
            .rev()
            .filter(|interval| interval.start_s + interval.duration_s < at_s);
        let troubled =
            earlier.take_while(|interval| interval.stats.failed + interval.stats.timed_out > 0);
        let start_s = troubled.last().map_or(at_s, |interval| interval.start_s);
        trial.warnings.push(Warning::UnplannedFailover { shard, at_s });
        trial.faults.push(Fault {
            label: format!("failover of shard-{shard}"),
            start_s,
            end_s: Some(at_s),
            planned: false,
            recovery_s: None,
        });
    }
}
