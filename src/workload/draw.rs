//! Draws the key of a request, and whether it writes.

use rand::RngExt;

use super::keyspace::Key;
use super::mix::{PhaseMix, Popularity};
use super::{Stream, Workload};

impl Workload {
    /// `cursors` holds the app's position in each group's trace.
    #[inline(always)]
    pub(super) fn draw(
        &self,
        mix: &PhaseMix,
        cursors: &mut [usize],
        random: &mut Stream,
    ) -> (Key, bool) {
        if let Some(&(all_hot, _)) = mix.hot.last() {
            let uniform: f64 = random.random();
            if uniform < all_hot {
                let (_, key) = mix.hot[mix.hot.partition_point(|&(up_to, _)| up_to <= uniform)];
                return (key, self.draw_write(mix, key, random));
            }
        }
        let index = self.pick_group.as_ref().map_or(0, |pick| random.sample(pick));
        let group = &self.groups[index];
        let write = happens(group.writes, random);
        if !write && happens(group.absent, random) {
            return (Key::absent(index, random.random()), false);
        }
        let id = match &group.popularity {
            Popularity::Zipf(zipf) => zipf.draw(random),
            Popularity::Trace(trace) => {
                // The apps take the trace's requests in round-robin order.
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
}

#[inline]
fn happens(chance: f64, random: &mut Stream) -> bool {
    chance > 0.0 && random.random::<f64>() < chance
}
