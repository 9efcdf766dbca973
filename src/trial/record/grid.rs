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
pub struct Grid {
    /// When each phase ends.
    ends: Vec<Duration>,
}

impl Grid {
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
