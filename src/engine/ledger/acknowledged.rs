//! When the writes of one key were acknowledged, as far as its reads need to know.

use crate::base::runtime::CachedInstant;

#[derive(Debug)]
pub struct Acknowledged {
    first: CachedInstant,
    last: CachedInstant,
    /// The earliest that no read has followed.
    unread: CachedInstant,
}

impl Default for Acknowledged {
    fn default() -> Self {
        let never = CachedInstant::NEVER;
        Self { first: never, last: CachedInstant::ZERO, unread: never }
    }
}

impl Acknowledged {
    pub fn note(&mut self, now: CachedInstant) {
        self.first = self.first.min(now);
        self.last = self.last.max(now);
        self.unread = self.unread.min(now);
    }

    pub fn any_before(&self, time: CachedInstant) -> bool {
        self.first < time
    }

    pub fn any_after(&self, time: CachedInstant) -> bool {
        self.last > time
    }

    /// Notes a read. True if it follows a write that no other read has followed.
    #[inline]
    pub fn read(&mut self, began: CachedInstant) -> bool {
        let follows = self.unread < began;
        if follows {
            self.unread = if self.last < began { CachedInstant::NEVER } else { self.last };
        }
        follows
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn at(ms: u64) -> CachedInstant {
        CachedInstant::ZERO + Duration::from_millis(ms)
    }

    #[test]
    fn one_read_follows_each_write_at_most_and_only_if_it_began_later() {
        let mut writes = Acknowledged::default();
        assert!(!writes.read(at(1)));
        writes.note(at(10));
        writes.note(at(11));
        assert_eq!([9, 12, 13].map(|ms| writes.read(at(ms))), [false, true, false]);
        // The second of these is acknowledged while a read is under way.
        writes.note(at(20));
        writes.note(at(22));
        assert_eq!([21, 21, 23, 24].map(|ms| writes.read(at(ms))), [true, false, true, false]);
        assert_eq!([10, 11].map(|ms| writes.any_before(at(ms))), [false, true]);
    }
}
