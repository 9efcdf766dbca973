//! A key is hot once it has `hits` in a window, and cold again after a whole window with fewer.
//! The caller ends each window, so this reads no clock.

use foldhash::HashMap;

use super::MOST_HOT;
use super::sketch::{Sketch, busiest};
use crate::scenario::Threshold;
use crate::workload::keyspace::Key;

pub struct Counter {
    hits: u64,
    /// With their counts in this window. They bypass the sketch, which saves most of its cost.
    hot: HashMap<Key, u64>,
    others: Sketch,
}

impl Counter {
    /// One of `counters` that share the traffic.
    pub fn new(Threshold { hits, window }: Threshold, counters: u32) -> Self {
        let others = Sketch::new(hits, window, counters);
        Self { hits: hits.into(), hot: HashMap::default(), others }
    }

    /// True if this request made the key hot.
    #[inline]
    pub fn add(&mut self, key: Key) -> bool {
        if let Some(count) = self.hot.get_mut(&key) {
            *count += 1;
            return false;
        }
        if !self.others.add(key) {
            return false;
        }
        let count = self.others.count(key);
        count >= self.hits && self.hot.len() < 2 * MOST_HOT && self.hot.insert(key, count).is_none()
    }

    #[inline]
    pub fn is_hot(&self, key: Key) -> bool {
        self.hot.contains_key(&key)
    }

    pub fn hot(&self) -> impl Iterator<Item = &Key> {
        self.hot.keys()
    }

    pub fn end_window(&mut self) {
        // A key that found no room among the hot ones competes for it now.
        for (key, count) in self.others.take() {
            self.hot.entry(key).or_insert(count);
        }
        let counts = self.hot.drain().map(|(key, count)| (key, count as f64));
        let kept = busiest(counts, self.hits as f64);
        self.hot.extend(kept.into_iter().map(|key| (key, 0)));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::workload::{Zipf, stream};

    fn counter(hits: u32) -> Counter {
        Counter::new(Threshold { hits, window: Duration::from_secs(1) }, 8)
    }

    fn key(id: u64) -> Key {
        Key::absent(0, id as u32)
    }

    #[test]
    fn a_key_is_hot_from_its_last_needed_hit_until_a_window_with_too_few_ends() {
        let mut counter = counter(10);
        assert_eq!((1..=20).filter(|_| counter.add(key(1))).collect::<Vec<_>>(), [10]);
        counter.end_window();
        (0..9).for_each(|_| assert!(!counter.add(key(1))));
        assert!(counter.is_hot(key(1)));
        counter.end_window();
        assert!(!counter.is_hot(key(1)));
    }

    #[test]
    fn sampling_finds_the_top_ten_and_ignores_the_tail() {
        let zipf = Zipf::new(1_000_000, 0.99);
        let mut random = stream("test", &[1]);
        let mut counter = counter((zipf.share(15) * 300_000.0) as u32);
        for _ in 0..3 {
            (0..300_000).for_each(|_| _ = counter.add(key(zipf.draw(&mut random))));
            counter.end_window();
            assert!((1..=10).all(|id| counter.is_hot(key(id))));
            assert!(counter.hot().all(|&hot| hot <= key(30)));
        }
    }

    #[test]
    fn too_many_hot_keys_neither_grow_the_counter_nor_keep_the_busiest_out() {
        let mut counter = counter(1);
        (0..10_000).chain([77_777; 500]).for_each(|id| _ = counter.add(key(id)));
        assert_eq!(counter.hot().count(), 2 * MOST_HOT);
        counter.end_window();
        assert!(counter.is_hot(key(77_777)) && counter.hot().count() == MOST_HOT);
    }
}
