//! Failovers that no fault asked for.

use std::cell::RefCell;

use crate::base::runtime::CachedInstant;
use crate::client::Cluster;
use crate::results::{Fault, Interval};
use crate::scenario::{Promotion, Scenario};

/// The shards that changed their primary, and when that was seen.
#[derive(Default)]
pub struct Promotions(RefCell<Vec<(usize, CachedInstant)>>);

impl Promotions {
    pub async fn watch(&self, cluster: &Cluster) -> ! {
        let mut changes = cluster.watch_topology();
        let mut before = changes.borrow_and_update().clone();
        while changes.changed().await.is_ok() {
            let after = changes.borrow_and_update().clone();
            let pairs = before.shards.iter().zip(&after.shards).enumerate();
            let promoted = pairs.filter(|(_, (before, after))| before.primary != after.primary);
            self.0.borrow_mut().extend(promoted.map(|(shard, _)| (shard, CachedInstant::now())));
            before = after;
        }
        std::future::pending().await
    }

    /// Each shard, from 1, that changed its primary before any fault could have caused that, with
    /// the seconds from `start` until it was seen.
    pub fn unplanned(&self, scenario: &Scenario, start: CachedInstant) -> Vec<(u32, f64)> {
        let causes = scenario
            .faults
            .iter()
            .filter(|fault| fault.action.needs().promotion != Promotion::Never);
        let first_cause =
            causes.map(|fault| start + fault.at).min().unwrap_or(CachedInstant::NEVER);
        let promotions = self.0.borrow();
        let unplanned = promotions.iter().filter(|&&(_, seen)| seen < first_cause);
        unplanned.map(|&(shard, seen)| (shard as u32 + 1, (seen - start).as_secs_f64())).collect()
    }
}

/// The primary went quiet some time before it was replaced: when requests began to fail.
pub fn as_fault(shard: u32, at_s: f64, intervals: &[Interval]) -> Fault {
    let earlier = intervals.iter().rev().filter(|interval| interval.end_s() < at_s);
    let troubled =
        earlier.take_while(|interval| interval.stats.failed + interval.stats.timed_out > 0);
    Fault {
        label: format!("failover of shard-{shard}"),
        start_s: troubled.last().map_or(at_s, |interval| interval.start_s),
        end_s: Some(at_s),
        planned: false,
        recovery_s: None,
    }
}
