//! Which key a request is for, and whether it writes.

use std::sync::Arc;

use rand::RngExt;

use super::{Stream, Workload, Zipf};
use crate::keyspace::{Id, Key};
use crate::scenario::{Group, Trace};

#[derive(Debug)]
pub(super) struct GroupMix {
    /// Of the traffic that no hot key takes.
    pub share: f64,
    pub writes: f64,
    pub absent: f64,
    popularity: Popularity,
}

#[derive(Debug)]
enum Popularity {
    Zipf(Zipf),
    Trace(Arc<Trace>),
}

impl GroupMix {
    pub fn new(group: &Group, all_weights: f64) -> Self {
        let popularity = match &group.trace {
            Some(trace) => Popularity::Trace(trace.clone()),
            None => Popularity::Zipf(Zipf::new(group.count, group.zipf)),
        };
        let (writes, absent) = (group.writes.fraction(), group.absent.fraction());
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

impl Workload {
    /// `cursors` holds the app's place in each group's trace.
    #[inline(always)]
    pub(super) fn draw(
        &self,
        mix: &PhaseMix,
        cursors: &mut [usize],
        random: &mut Stream,
    ) -> (Key, bool) {
        if let Some(&(all_hot, _)) = mix.hot.last() {
            let luck: f64 = random.random();
            if luck < all_hot {
                let (_, key) = mix.hot[mix.hot.partition_point(|&(up_to, _)| up_to <= luck)];
                return (key, self.draw_write(mix, key, random));
            }
        }
        let index = self.draw_group(random);
        let group = &self.groups[index];
        let write = happens(group.writes, random);
        if !write && happens(group.absent, random) {
            return (Key::absent(index, random.random()), false);
        }
        let id = match &group.popularity {
            Popularity::Zipf(zipf) => zipf.draw(random),
            Popularity::Trace(trace) => {
                // The apps deal the sequence out among themselves, like cards.
                let position = cursors[index] % trace.sequence.len();
                cursors[index] = position + self.apps as usize;
                trace.sequence[position].into()
            }
        };
        let key = self.keyspace.key(index, id);
        (key, write && mix.takes_writes(key))
    }

    #[inline]
    pub(super) fn draw_write(&self, mix: &PhaseMix, key: Key, random: &mut Stream) -> bool {
        happens(self.groups[key.group()].writes, random) && mix.takes_writes(key)
    }

    #[inline]
    fn draw_group(&self, random: &mut Stream) -> usize {
        self.pick_group.as_ref().map_or(0, |pick| random.sample(pick))
    }
}

impl PhaseMix {
    #[inline]
    fn takes_writes(&self, key: Key) -> bool {
        !matches!(key.id(), Id::Hot(index) if self.written_on_schedule[index])
    }
}

#[inline]
fn happens(chance: f64, random: &mut Stream) -> bool {
    chance > 0.0 && random.random::<f64>() < chance
}
