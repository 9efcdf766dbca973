//! `bloom_filter`: the app answers reads of nonexistent keys itself.

use crate::scenario;
use crate::workload::keyspace::{Key, Keyspace};

pub(super) struct BloomFilter(fastbloom::BloomFilter);

impl BloomFilter {
    pub fn new(settings: scenario::BloomFilter, keyspace: &Keyspace, seed: u64) -> Self {
        let keys = keyspace.groups().map(|group| group.count as usize).sum();
        let builder = fastbloom::BloomFilter::with_false_pos(settings.false_positives.fraction());
        let mut filter = builder.seed(&seed.into()).expected_items(keys);
        filter.extend((0..keyspace.groups().len()).flat_map(|group| keyspace.keys(group)));
        Self(filter)
    }

    #[inline]
    pub fn rules_out(&self, key: Key) -> bool {
        !self.0.contains(&key)
    }

    pub fn bytes(&self) -> u64 {
        self.0.num_bits() as u64 / 8
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::units::Share;
    use crate::workload::keyspace::tests::planned;

    #[test]
    fn ten_bits_a_key_let_through_what_the_theory_says_and_every_real_key() {
        let (_, keyspace) =
            planned("{keys: {pattern: 'k:$id', count: 20000}, phases: [{duration: 1s, rate: 1}]}");
        let filter = BloomFilter::new(
            scenario::BloomFilter { false_positives: Share::new(0.0082) },
            &keyspace,
            1,
        );
        assert_eq!((filter.bytes() as f64 * 8.0 / 20_000.0).round(), 10.0);
        assert!(!keyspace.keys(0).any(|key| filter.rules_out(key)));
        let passed =
            (0..100_000).filter(|&number| !filter.rules_out(Key::absent(0, number))).count();
        assert!((700..950).contains(&passed), "{passed}");
    }
}
