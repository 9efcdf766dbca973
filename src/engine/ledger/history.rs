//! When each version of one key stopped being current.

use smallvec::SmallVec;

use crate::base::runtime::CachedInstant;

/// By `at`, every version below `floor` had been superseded.
#[derive(Clone, Copy, Debug)]
struct Checkpoint {
    floor: u64,
    at: CachedInstant,
}

/// Old checkpoints are thinned out, so memory does not grow with the writes. That can only
/// understate an age: by up to half for a key's first stale read, and by under 1% after that.
#[derive(Debug, Default)]
pub struct History {
    checkpoints: SmallVec<Checkpoint, 2>,
    read_stale: bool,
}

impl History {
    pub fn supersede(&mut self, floor: u64, now: CachedInstant) {
        let last = self.checkpoints.last().copied();
        if last.is_some_and(|last| last.floor >= floor) {
            return;
        }
        if self.checkpoints.len() >= 8 && self.checkpoints.len() == self.checkpoints.capacity() {
            self.thin(now);
        }
        self.checkpoints.push(Checkpoint { floor, at: last.map_or(now, |last| last.at.max(now)) });
    }

    /// When `version` was superseded, if that was before `began`.
    #[inline]
    pub fn superseded(&mut self, version: u64, began: CachedInstant) -> Option<CachedInstant> {
        self.checkpoints.last().filter(|last| last.floor > version)?;
        let at =
            self.checkpoints[self.checkpoints.partition_point(|point| point.floor <= version)].at;
        self.read_stale |= at < began;
        (at < began).then_some(at)
    }

    fn thin(&mut self, now: CachedInstant) {
        let precision = if self.read_stale { 128 } else { 1 };
        let points = &mut self.checkpoints;
        let mut kept = 1;
        for index in 1..points.len() {
            // Without this checkpoint, its versions would take the next one's time.
            let redundant = points
                .get(index + 1)
                .is_some_and(|next| (next.at - points[kept - 1].at) * precision <= now - next.at);
            if !redundant {
                points[kept] = points[index];
                kept += 1;
            }
        }
        points.truncate(kept);
        points.reserve(kept / 2);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn ages_stay_within_a_percent_in_bounded_memory() {
        let at = |version: u64| CachedInstant::ZERO + Duration::from_micros(version * 10);
        let (mut read_stale, mut never_read) = (History::default(), History::default());
        for version in 1..=200_000 {
            read_stale.supersede(version, at(version));
            never_read.supersede(version, at(version));
            read_stale.superseded(0, CachedInstant::NEVER);
        }
        assert!(
            read_stale.checkpoints.capacity() <= 4096 && never_read.checkpoints.capacity() <= 64
        );
        let now = at(200_001);
        for version in (0..200_000).step_by(997) {
            let (age, truth) =
                (now - read_stale.superseded(version, now).unwrap(), now - at(version + 1));
            assert!(age <= truth && age >= truth.mul_f64(0.99), "{version}");
        }
        assert_eq!(read_stale.superseded(200_000, now), None);
    }
}
