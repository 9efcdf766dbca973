//! When the next request is due, and for which key. Pure and seeded: it reads no clock.

mod draw;
mod expected;
pub mod keyspace;
mod mix;
mod pacer;
mod random;
mod schedule;
mod zipf;

use std::sync::Arc;
use std::time::Duration;

use keyspace::{Id, Key, Keyspace};
use mix::{GroupMix, PhaseMix};
use pacer::Pacer;
use rand_distr::weighted::WeightedAliasIndex;
pub use random::{Stream, stream};
pub use schedule::{Next, Request, Schedule};
pub use zipf::Zipf;

use crate::base::units::Rate;
use crate::scenario::{Arrivals, Pace, Phase, Scenario};

/// The traffic of one trial, shared by all workers.
#[derive(Debug)]
pub struct Workload {
    keyspace: Arc<Keyspace>,
    seed: u64,
    apps: u32,
    /// A request that is this late would have timed out by now, had it been on time.
    request_timeout: Duration,
    groups: Vec<GroupMix>,
    pick_group: Option<WeightedAliasIndex<f64>>,
    phases: Vec<PhaseTraffic>,
}

#[derive(Debug)]
struct PhaseTraffic {
    start: Duration,
    end: Duration,
    arrivals: Arrivals,
    closed_loop: bool,
    mix: PhaseMix,
    flows: Vec<(Flow, Pacer)>,
}

/// Requests that have a rate of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Flow {
    /// The phase's `rate`.
    Mixed,
    /// A hot key's `rate`.
    Hot(Key),
    /// A hot key's `write_every`.
    Writes(Key),
}

impl Workload {
    pub fn new(scenario: &Scenario, keyspace: Arc<Keyspace>, capacity: Option<f64>) -> Self {
        let weights: Vec<f64> = scenario.keys.iter().map(|group| group.weight).collect();
        let all_weights = weights.iter().sum();
        let mut start = Duration::ZERO;
        let phases = scenario.phases.iter().map(|phase| {
            let traffic = PhaseTraffic::new(phase, start, &keyspace, capacity);
            start = traffic.end;
            traffic
        });
        Self {
            phases: phases.collect(),
            keyspace,
            seed: scenario.seed,
            apps: scenario.apps.instances,
            request_timeout: scenario.patience(),
            groups: scenario.keys.iter().map(|group| GroupMix::new(group, all_weights)).collect(),
            pick_group: (weights.len() > 1)
                .then(|| WeightedAliasIndex::new(weights).expect("checked weights are positive")),
        }
    }
}

impl PhaseTraffic {
    fn new(phase: &Phase, start: Duration, keyspace: &Keyspace, capacity: Option<f64>) -> Self {
        let pacer = |from: Rate, to: Rate| {
            Pacer::new(from.per_second(capacity), to.per_second(capacity), phase.duration)
        };
        let mut flows = match phase.rate {
            Pace::Steady(rate) => vec![(Flow::Mixed, pacer(rate, rate))],
            Pace::Ramp { from, to } => vec![(Flow::Mixed, pacer(from, to))],
            Pace::Max => Vec::new(),
        };
        let mut mix = PhaseMix {
            hot: Vec::new(),
            written_on_schedule: vec![false; keyspace.hot_keys().count()],
        };
        let mut all_hot = 0.0;
        for hot in &phase.hot {
            let key = keyspace.hot_key(&hot.key).expect("the keyspace has every hot key");
            if let Some(share) = hot.share {
                all_hot += share.fraction();
                mix.hot.push((all_hot, key));
            }
            flows.extend(hot.rate.map(|rate| (Flow::Hot(key), pacer(rate, rate))));
            if let (Some(period), Id::Hot(index)) = (hot.write_every, key.id()) {
                let rate = Rate::PerSecond(period.as_secs_f64().recip());
                flows.push((Flow::Writes(key), pacer(rate, rate)));
                mix.written_on_schedule[index] = true;
            }
        }
        let closed_loop = phase.rate == Pace::Max;
        Self {
            start,
            end: start + phase.duration,
            arrivals: phase.arrivals,
            closed_loop,
            mix,
            flows,
        }
    }

    /// A time within the phase, as nanoseconds into the trial. Rounding never takes it outside.
    #[inline]
    fn nanos_at(&self, time: Duration) -> u64 {
        ((self.start + time).as_nanos() as u64).min(self.end.as_nanos() as u64 - 1)
    }
}

#[cfg(test)]
mod tests;
