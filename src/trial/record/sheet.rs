//! All that was measured over a stretch of time. Sheets add up.

use std::collections::BTreeMap;

use super::{Tally, Times};
use crate::client::Traffic;
use crate::origin::Usage;
use crate::results::Costs;

#[derive(Clone, Debug, Default)]
pub struct Sheet {
    /// For each key group: its bystanders, then its hot keys.
    pub tallies: Vec<[Tally; 2]>,
    pub lag: Times,
    /// By node.
    pub traffic: Vec<Traffic>,
    pub origin: Usage,
    pub costs: Costs,
    pub errors: BTreeMap<&'static str, u64>,
}

impl Sheet {
    pub fn new(groups: usize) -> Self {
        Self { tallies: vec![Default::default(); groups], ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        add_each(&mut self.tallies, &other.tallies, |ours, theirs| {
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

    pub fn total(&self) -> Tally {
        Tally::sum(self.tallies.iter().flatten())
    }

    pub fn of(&self, hot: bool) -> Tally {
        Tally::sum(self.tallies.iter().map(|group| &group[usize::from(hot)]))
    }

    pub fn demand(&self) -> Vec<u64> {
        self.traffic.iter().map(|traffic| traffic.demand).collect()
    }
}

fn add_each<T: Default>(ours: &mut Vec<T>, theirs: &[T], add: impl Fn(&mut T, &T)) {
    ours.resize_with(ours.len().max(theirs.len()), T::default);
    ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| add(ours, theirs));
}
