//! How the requests of a group or a phase are shared among its keys.

use std::sync::Arc;

use super::Zipf;
use super::keyspace::{Id, Key};
use crate::scenario::{Group, Trace};

#[derive(Debug)]
pub(super) struct GroupMix {
    /// Of the traffic that no hot key takes.
    pub share: f64,
    pub writes: f64,
    pub absent: f64,
    pub popularity: Popularity,
}

#[derive(Debug)]
pub(super) enum Popularity {
    Zipf(Zipf),
    Trace(Arc<Trace>),
}

impl GroupMix {
    pub fn new(group: &Group, all_weights: f64) -> Self {
        let popularity = match &group.trace {
            Some(trace) => Popularity::Trace(trace.clone()),
            None => Popularity::Zipf(Zipf::new(group.count, group.zipf)),
        };
        let writes = group.writes.fraction();
        let absent = group.absent.fraction();
        Self { share: group.weight / all_weights, writes, absent, popularity }
    }

    /// The share of the group's requests that go to `id`.
    pub fn share_of(&self, id: u64) -> f64 {
        let existing = 1.0 - self.absent * (1.0 - self.writes);
        existing
            * match &self.popularity {
                Popularity::Zipf(zipf) => zipf.share(id),
                Popularity::Trace(trace) => {
                    trace.hits[id as usize - 1] as f64 / trace.sequence.len() as f64
                }
            }
    }
}

/// The keys of one phase.
#[derive(Debug, Default)]
pub(super) struct PhaseMix {
    /// Hot keys, each with the sum of the shares up to and including its own.
    pub hot: Vec<(f64, Key)>,
    /// By hot key: whether `write_every` takes the place of its group's `writes`.
    pub written_on_schedule: Vec<bool>,
}

impl PhaseMix {
    #[inline]
    pub fn takes_writes(&self, key: Key) -> bool {
        !matches!(key.id(), Id::Hot(index) if self.written_on_schedule[index])
    }
}
