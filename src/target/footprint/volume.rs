//! The most requests that a trial will make for its keys.

use crate::scenario::{Phase, Scenario};
use crate::workload::Workload;
use crate::workload::keyspace::{Key, Keyspace};

/// More requests a second than `rate: max` will get from a node.
const FLAT_OUT: f64 = 3e6;

#[derive(Clone, Copy, Debug)]
pub struct Volume {
    pub requests: f64,
    pub writes: f64,
}

pub struct Volumes<'a> {
    keyspace: &'a Keyspace,
    workload: &'a Workload,
    /// The requests of each phase.
    phases: Vec<f64>,
}

impl<'a> Volumes<'a> {
    pub fn new(
        scenario: &Scenario,
        keyspace: &'a Keyspace,
        workload: &'a Workload,
        nodes: usize,
    ) -> Self {
        let requests = |(index, phase): (usize, &Phase)| {
            let flat_out = FLAT_OUT * nodes as f64 * phase.duration.as_secs_f64();
            workload.expected_requests(index).unwrap_or(flat_out)
        };
        Self {
            keyspace,
            workload,
            phases: scenario.phases.iter().enumerate().map(requests).collect(),
        }
    }

    pub fn requests(&self) -> f64 {
        self.phases.iter().sum()
    }

    /// For the keys of a group that are not hot.
    pub fn of_group(&self, group: usize) -> Volume {
        let requests = self.requests() * self.workload.share_of_group(group);
        let writes = self.keyspace.group(self.keyspace.key(group, 1)).writes.fraction();
        Volume { requests: with_chance(requests), writes: with_chance(requests * writes) }
    }

    pub fn of_hot(&self, key: Key) -> Volume {
        let phases = self.phases.iter().enumerate();
        let requests: f64 =
            phases.map(|(phase, all)| all * self.workload.expected_share(phase, key)).sum();
        let writes = with_chance(requests * self.keyspace.group(key).writes.fraction());
        let scheduled = self.workload.scheduled_writes(key);
        Volume { requests: with_chance(requests) + scheduled, writes: writes + scheduled }
    }
}

/// Random arrivals can outnumber their mean. This is three standard deviations more, and a few.
fn with_chance(mean: f64) -> f64 {
    if mean > 0.0 { mean + 3.0 * mean.sqrt() + 3.0 } else { 0.0 }
}
