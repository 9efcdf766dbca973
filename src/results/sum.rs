//! Adds trials up: the slices of a distributed run, or the rounds of `--repeat`.

use std::cmp::Reverse;

use super::bottleneck::union;
use super::costs::join_detections;
use super::nodes::either;
use super::{Counters, Fault, Interval, NodeStats, Origin, Phase, Stats, Stock, Trial};
use crate::base::add_each;

impl Trial {
    /// Adds the counts and histograms of `others` to this trial's. Lists line up by position,
    /// and judged fields are left as they were, except that a phase keeps every bottleneck.
    pub fn plus<'a>(&'a self, others: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = self.clone();
        let mut detections = Vec::from_iter(&self.detection);
        let (mut top_keys, mut slowest) = (self.top_keys.len(), self.slowest.len());
        for other in others {
            sum.add_requests(other);
            sum.add_findings(other);
            detections.extend(&other.detection);
            top_keys = top_keys.max(other.top_keys.len());
            slowest = slowest.max(other.slowest.len());
        }
        sum.detection = join_detections(&detections);
        sum.top_keys.sort_by_key(|key| Reverse(key.requests));
        sum.top_keys.truncate(top_keys);
        sum.slowest.sort_by(|a, b| b.latency_ms.total_cmp(&a.latency_ms));
        sum.slowest.truncate(slowest);
        sum
    }

    fn add_requests(&mut self, other: &Self) {
        self.complete &= other.complete;
        self.total.add(&other.total);
        self.hot.add(&other.hot);
        self.bystanders.add(&other.bystanders);
        add_each(&mut self.phases, &other.phases, Phase::add);
        add_each(&mut self.intervals, &other.intervals, Interval::add);
        add_each(&mut self.groups, &other.groups, |sum, part| {
            sum.stats.add(&part.stats);
            sum.origin_queries += part.origin_queries;
        });
        add_each(&mut self.nodes, &other.nodes, NodeStats::add);
        self.app_threads = either(self.app_threads, other.app_threads, u64::saturating_add);
        self.generator.cpu_s += other.generator.cpu_s;
        self.generator.lag_ms.add(&other.generator.lag_ms);
        self.generator.preload_s = self.generator.preload_s.max(other.generator.preload_s);
        self.costs.add(&other.costs);
        add_optional(&mut self.origin, other.origin.as_ref(), Origin::add);
        add_optional(&mut self.stock, other.stock.as_ref(), Stock::add);
        add_optional(&mut self.counters, other.counters.as_ref(), Counters::add);
        self.lost_values += other.lost_values;
        add_optional(&mut self.service, other.service.as_ref(), |sum, part| {
            sum.direct_writes += part.direct_writes;
            sum.readings.clear();
        });
    }

    fn add_findings(&mut self, other: &Self) {
        for (error, count) in &other.errors {
            *self.errors.entry(error.clone()).or_default() += count;
        }
        for key in &other.top_keys {
            match self.top_keys.iter_mut().find(|known| known.key == key.key) {
                Some(known) => known.requests += key.requests,
                None => self.top_keys.push(key.clone()),
            }
        }
        self.slowest.extend_from_slice(&other.slowest);

        let known = self.faults.len();
        for fault in &other.faults {
            let seen = self.faults[..known].iter().any(|ours| ours.is_like(fault));
            self.faults.extend((!seen).then(|| fault.clone()));
        }
        // Each part raises the same warning with a count of its own.
        let mut new = other.warnings.clone();
        new.retain(|warning| !self.warnings.iter().any(|known| known.is_of_same_kind(warning)));
        self.warnings.extend(new);
    }
}

fn add_counts(sums: &mut Vec<u64>, parts: &[u64]) {
    add_each(sums, parts, |sum, part| *sum += part);
}

fn add_optional<T: Clone>(sum: &mut Option<T>, part: Option<&T>, add: impl Fn(&mut T, &T)) {
    match (sum.as_mut(), part) {
        (Some(sum), Some(part)) => add(sum, part),
        (None, part) => *sum = part.cloned(),
        (Some(_), None) => {}
    }
}

impl Fault {
    /// Whether `other` is this fault, as another trial or slice saw it.
    pub fn is_like(&self, other: &Self) -> bool {
        self.label == other.label && (self.start_s - other.start_s).abs() < 1.0
    }
}

impl Phase {
    fn add(&mut self, other: &Self) {
        self.duration_s = self.duration_s.max(other.duration_s);
        self.stats.add(&other.stats);
        self.hot.add(&other.hot);
        self.bystanders.add(&other.bystanders);
        add_counts(&mut self.demand, &other.demand);
        self.bottlenecks = either(self.bottlenecks.take(), other.bottlenecks.clone(), union);
    }
}

impl Interval {
    fn add(&mut self, other: &Self) {
        self.duration_s = self.duration_s.max(other.duration_s);
        self.stats.add(&other.stats);
        add_counts(&mut self.demand, &other.demand);
        add_counts(&mut self.commands, &other.commands);
        add_counts(&mut self.bytes, &other.bytes);
        add_counts(&mut self.connections, &other.connections);
        add_optional(&mut self.audience, other.audience.as_ref(), Stats::add);
        add_counts(&mut self.group_offered, &other.group_offered);
        add_counts(&mut self.group_ok, &other.group_ok);
        self.origin_queries += other.origin_queries;
        self.origin_in_use = self.origin_in_use.saturating_add(other.origin_in_use);
    }
}

impl Origin {
    fn add(&mut self, other: &Self) {
        self.queries += other.queries;
        self.peak_in_use = self.peak_in_use.saturating_add(other.peak_in_use);
        self.peak_waiting = self.peak_waiting.saturating_add(other.peak_waiting);
    }
}
