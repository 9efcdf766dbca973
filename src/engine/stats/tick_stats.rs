//! Everything measured during one tick, or the sum of several ticks.

use std::collections::BTreeMap;

use super::{StatsAccumulator, Times};
use crate::app::origin::Usage;
use crate::base::add_each;
use crate::client::Traffic;
use crate::results::Costs;

#[derive(Clone, Debug, Default)]
pub struct TickStats {
    /// For each key group: its bystanders, then its hot keys.
    pub accumulators: Vec<[StatsAccumulator; 2]>,
    pub lag: Times,
    /// By node.
    pub traffic: Vec<Traffic>,
    pub origin: Usage,
    pub costs: Costs,
    pub errors: BTreeMap<&'static str, u64>,
}

impl TickStats {
    pub fn new(groups: usize) -> Self {
        Self { accumulators: vec![Default::default(); groups], ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        add_each(&mut self.accumulators, &other.accumulators, |ours, theirs| {
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.add(theirs));
        });
        self.lag.add(&other.lag);
        add_each(&mut self.traffic, &other.traffic, |ours, theirs| *ours += *theirs);
        add_each(&mut self.origin.queries, &other.origin.queries, |ours, theirs| *ours += theirs);
        self.origin.peak_in_use = self.origin.peak_in_use.max(other.origin.peak_in_use);
        self.origin.peak_waiting = self.origin.peak_waiting.max(other.origin.peak_waiting);
        self.costs.add(&other.costs);
        for (error, count) in &other.errors {
            *self.errors.entry(error).or_default() += count;
        }
    }

    pub fn total(&self) -> StatsAccumulator {
        StatsAccumulator::sum(self.accumulators.iter().flatten())
    }

    pub fn of(&self, hot: bool) -> StatsAccumulator {
        StatsAccumulator::sum(self.accumulators.iter().map(|group| &group[usize::from(hot)]))
    }

    /// One of the counts of traffic, for each node.
    pub fn by_node(&self, count: fn(&Traffic) -> u64) -> Vec<u64> {
        self.traffic.iter().map(count).collect()
    }
}
