//! The writes of one string key.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::{Acknowledged, History};
use crate::base::runtime::CachedInstant;

const MAX_UNACKNOWLEDGED: usize = 4096;

#[derive(Debug, Default)]
pub struct Versions {
    latest: u64,
    /// Begun and not ended, in order.
    open: SmallVec<u64, 1>,
    /// The latest versions that were never acknowledged. They may land at any time, and so are
    /// never stale.
    unacknowledged: BTreeSet<u64>,
    history: History,
    pub acknowledged: Acknowledged,
}

impl Versions {
    /// The new version, and the lowest that has not yet ended: it will supersede all below that.
    pub fn begin(&mut self) -> (u64, u64) {
        self.latest += 1;
        self.open.push(self.latest);
        (self.latest, self.open[0])
    }

    pub fn acknowledge(&mut self, version: u64, floor: u64, now: CachedInstant) {
        self.close(version);
        self.history.supersede(floor, now);
        self.acknowledged.note(now);
    }

    /// For a write that was not acknowledged. `sent` is false if it certainly changed nothing.
    pub fn abandon(&mut self, version: u64, sent: bool) {
        self.close(version);
        if sent {
            self.unacknowledged.insert(version);
        }
        if self.unacknowledged.len() > MAX_UNACKNOWLEDGED {
            self.unacknowledged.pop_first();
        }
    }

    #[inline]
    pub fn superseded(&mut self, version: u64, began: CachedInstant) -> Option<CachedInstant> {
        self.history.superseded(version, began).filter(|_| !self.unacknowledged.contains(&version))
    }

    fn close(&mut self, version: u64) {
        if let Ok(index) = self.open.binary_search(&version) {
            self.open.remove(index);
        }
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
    fn a_version_is_stale_only_for_reads_that_begin_after_the_next_is_acknowledged() {
        let mut versions = Versions::default();
        let (version, floor) = versions.begin();
        assert_eq!(versions.superseded(0, at(5)), None);
        versions.acknowledge(version, floor, at(10));
        assert_eq!(versions.superseded(0, at(9)), None);
        assert_eq!(versions.superseded(0, at(11)), Some(at(10)));
        assert_eq!(versions.superseded(version, at(11)), None);
    }

    #[test]
    fn writes_that_overlap_do_not_supersede_each_other() {
        let mut versions = Versions::default();
        let [first, second] = [versions.begin(), versions.begin()];
        versions.acknowledge(first.0, first.1, at(1));
        versions.acknowledge(second.0, second.1, at(2));
        assert_eq!(
            [0, 1, 2].map(|version| versions.superseded(version, at(9))),
            [Some(at(1)), None, None]
        );
    }

    #[test]
    fn a_write_that_timed_out_may_land_late_and_is_never_stale() {
        let mut versions = Versions::default();
        for _ in 0..100 {
            let (lost, _) = versions.begin();
            versions.abandon(lost, true);
            let (version, floor) = versions.begin();
            versions.acknowledge(version, floor, at(1));
        }
        assert_eq!([1, 2].map(|version| versions.superseded(version, at(9))), [None, Some(at(1))]);
    }
}
