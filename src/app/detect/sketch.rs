//! The top keys of one period: a HeavyKeeper sketch, with sampling to bound its cost.

use std::time::Duration;

use heavykeeper::BucketedTopK;

use crate::workload::keyspace::Key;

const TOP: usize = 128;
const WIDTH: usize = 512;
const DEPTH: usize = 4;
const DECAY: f64 = 0.9;

/// Requests per second that all sketches together count one by one. The rest are sampled.
const EXACT_RATE: f64 = 200_000.0;
/// Sampling leaves at least this many samples of a key that is just hot.
const SAMPLES: u32 = 16;
const MAX_STRIDE: u32 = 32;

pub struct Sketch {
    top: BucketedTopK<Key>,
    /// How many requests of a period are counted one by one, and how many of those are left.
    exact: u64,
    exact_left: u64,
    /// After those, one request in `stride` stands for all.
    stride: u32,
    skipped: u32,
}

impl Sketch {
    /// One of `sketches` that share the traffic, looking for keys with at least `hits`.
    pub fn new(hits: u32, period: Duration, sketches: u32) -> Self {
        let exact = (EXACT_RATE * period.as_secs_f64() / f64::from(sketches)).ceil() as u64;
        let stride = (hits / SAMPLES).clamp(1, MAX_STRIDE);
        Self { top: empty_top_k(), exact, exact_left: exact, stride, skipped: 0 }
    }

    /// False if sampling skipped the request.
    #[inline]
    pub fn add(&mut self, key: Key) -> bool {
        let weight = if self.exact_left > 0 {
            self.exact_left -= 1;
            1
        } else {
            self.skipped += 1;
            if self.skipped < self.stride {
                return false;
            }
            std::mem::take(&mut self.skipped)
        };
        self.top.add(&key, weight.into());
        true
    }

    #[inline]
    pub fn count(&self, key: Key) -> u64 {
        self.top.bucket_count(&key)
    }

    /// Ends the period, and returns its busiest keys with their counts.
    pub fn take(&mut self) -> Vec<(Key, u64)> {
        if std::mem::replace(&mut self.exact_left, self.exact) == self.exact {
            return Vec::new();
        }
        let top = std::mem::replace(&mut self.top, empty_top_k()).list();
        top.into_iter().map(|node| (node.item, node.count)).collect()
    }
}

fn empty_top_k() -> BucketedTopK<Key> {
    BucketedTopK::new(TOP, WIDTH, DEPTH, DECAY)
}

/// The keys with a count of at least `min`, busiest first, up to [`MOST_HOT`](super::MOST_HOT).
pub fn busiest(counts: impl IntoIterator<Item = (Key, f64)>, min: f64) -> Vec<Key> {
    let mut hot: Vec<_> = counts.into_iter().filter(|&(_, count)| count >= min).collect();
    hot.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    hot.into_iter().take(super::MOST_HOT).map(|(key, _)| key).collect()
}
