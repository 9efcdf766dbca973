//! A trial's time, cut into ticks. No tick spans two phases.

use std::time::Duration;

use crate::scenario::Phase;

const TICK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tick {
    /// From 0, through the whole trial.
    pub number: usize,
    pub phase: usize,
    pub start: Duration,
    pub end: Duration,
}

#[derive(Clone, Debug)]
pub struct Ticks {
    /// When each phase ends.
    ends: Vec<Duration>,
}

impl Ticks {
    pub fn new(phases: &[Phase]) -> Self {
        let ends = phases.iter().scan(Duration::ZERO, |end, phase| {
            *end += phase.duration;
            Some(*end)
        });
        Self { ends: ends.collect() }
    }

    pub fn first(&self) -> Tick {
        Tick { number: 0, phase: 0, start: Duration::ZERO, end: TICK.min(self.ends[0]) }
    }

    pub fn after(&self, tick: Tick) -> Option<Tick> {
        let phase = tick.phase + usize::from(tick.end == self.ends[tick.phase]);
        let end = (tick.end + TICK).min(*self.ends.get(phase)?);
        Some(Tick { number: tick.number + 1, phase, start: tick.end, end })
    }

    pub fn duration(&self) -> Duration {
        self.ends[self.ends.len() - 1]
    }

    /// The length, in whole ticks, that cuts the trial into about `most` intervals or fewer.
    pub fn interval(&self, most: u32) -> Duration {
        TICK * self.duration().as_nanos().div_ceil((TICK * most).as_nanos()) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(ends_ms: &[u64]) -> Ticks {
        Ticks { ends: ends_ms.iter().map(|&ms| Duration::from_millis(ms)).collect() }
    }

    #[test]
    fn ticks_cover_the_trial_and_stop_at_the_end_of_each_phase() {
        let ticks = ticks(&[150, 300]);
        let ticks = std::iter::successors(Some(ticks.first()), |&tick| ticks.after(tick));
        let ticks: Vec<_> = ticks.map(|tick| (tick.phase, tick.end.as_millis())).collect();
        assert_eq!(ticks, [(0, 100), (0, 150), (1, 250), (1, 300)]);
    }

    #[test]
    fn a_longer_trial_gets_longer_intervals_and_no_more_of_them() {
        assert_eq!(
            [9_000, 60_000, 600_000].map(|ms| ticks(&[ms]).interval(600).as_millis()),
            [100, 100, 1000]
        );
    }
}
