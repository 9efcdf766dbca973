//! The keys with the highest figures, of any number offered.

pub struct TopN {
    most: usize,
    /// Highest first.
    pub keys: Vec<(Vec<u8>, u64)>,
}

impl TopN {
    pub fn new(most: usize) -> Self {
        Self { most, keys: Vec::new() }
    }

    pub fn offer(&mut self, name: &[u8], figure: u64) {
        let beaten = self.keys.get(self.most - 1).is_some_and(|&(_, last)| last >= figure);
        if !beaten && self.keys.iter().all(|(kept, _)| kept != name) {
            let index = self.keys.partition_point(|&(_, kept)| kept >= figure);
            self.keys.insert(index, (name.into(), figure));
            self.keys.truncate(self.most);
        }
    }

    pub fn names(&self) -> Vec<Vec<u8>> {
        self.keys.iter().map(|(name, _)| name.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_are_kept_in_order_and_a_name_that_comes_twice_counts_once() {
        let mut top = TopN::new(2);
        for (name, figure) in [(b"a", 1), (b"b", 5), (b"b", 5), (b"c", 3), (b"d", 2)] {
            top.offer(name, figure);
        }
        assert_eq!(top.names(), [b"b", b"c"]);
    }
}
