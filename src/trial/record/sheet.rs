//! All that was measured over a stretch of time. Sheets add up.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Tally, Times};
use crate::client::Traffic;
use crate::origin::Usage;

#[derive(Clone, Debug, Default)]
pub struct Sheet {
    /// For each key group: its bystanders, then its hot keys.
    pub tallies: Vec<[Tally; 2]>,
    pub lag: Times,
    /// By node.
    pub traffic: Vec<Traffic>,
    pub origin: Usage,
    pub effects: Effects,
    pub errors: BTreeMap<&'static str, u64>,
}

/// What the mechanisms did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    pub hot_reads: FanOut,
    pub hot_writes: FanOut,
    pub edge_hits: u64,
    pub l1_hits: u64,
    pub filtered: u64,
    pub invalidations: u64,
    pub retries: u64,
    pub waits: u64,
    pub waited: Duration,
}

/// Requests that went to Redis, and the commands that they took.
#[derive(Clone, Copy, Debug, Default)]
pub struct FanOut {
    pub requests: u64,
    pub commands: u64,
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
        self.effects.add(&other.effects);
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

impl Effects {
    fn add(&mut self, other: &Self) {
        for (ours, theirs) in
            [(&mut self.hot_reads, other.hot_reads), (&mut self.hot_writes, other.hot_writes)]
        {
            ours.requests += theirs.requests;
            ours.commands += theirs.commands;
        }
        self.edge_hits += other.edge_hits;
        self.l1_hits += other.l1_hits;
        self.filtered += other.filtered;
        self.invalidations += other.invalidations;
        self.retries += other.retries;
        self.waits += other.waits;
        self.waited += other.waited;
    }
}

fn add_each<T: Default>(ours: &mut Vec<T>, theirs: &[T], add: impl Fn(&mut T, &T)) {
    ours.resize_with(ours.len().max(theirs.len()), T::default);
    ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| add(ours, theirs));
}
