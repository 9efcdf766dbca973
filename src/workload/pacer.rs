//! When arrivals are due: a pure function of time and count.

use std::time::Duration;

/// A rate, per second, that changes evenly over a phase. Times count from the phase's start.
#[derive(Clone, Copy, Debug)]
pub struct Pacer {
    initial: f64,
    slope: f64,
    total: f64,
}

impl Pacer {
    pub fn new(from: f64, to: f64, duration: Duration) -> Self {
        let seconds = duration.as_secs_f64();
        Self { initial: from, slope: (to - from) / seconds, total: (from + to) / 2.0 * seconds }
    }

    /// The arrivals of the whole phase.
    pub fn total(&self) -> f64 {
        self.total
    }

    pub fn rate_at(&self, time: Duration) -> f64 {
        self.initial + self.slope * time.as_secs_f64()
    }

    /// The arrivals up to `time`, which lies within the phase.
    pub fn count_at(&self, time: Duration) -> f64 {
        (self.initial + self.rate_at(time)) / 2.0 * time.as_secs_f64()
    }

    /// When `count` arrivals have been due, if that is within the phase.
    #[inline]
    pub fn time_of(&self, count: f64) -> Option<Duration> {
        (count < self.total).then(|| {
            let rate = match self.slope {
                0.0 => self.initial,
                slope => {
                    (self.initial + (self.initial.powi(2) + 2.0 * slope * count).max(0.0).sqrt())
                        / 2.0
                }
            };
            Duration::from_nanos((count / rate * 1e9) as u64)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_and_count_are_inverses_on_steady_rising_and_falling_rates() {
        for (from, to, count, ms) in
            [(100.0, 100.0, 50.0, 500), (0.0, 200.0, 250.0, 5000), (200.0, 0.0, 750.0, 5000)]
        {
            let pacer = Pacer::new(from, to, Duration::from_secs(10));
            let time = Duration::from_millis(ms);
            assert_eq!((pacer.time_of(count), pacer.count_at(time)), (Some(time), count));
            assert_eq!(pacer.time_of(1000.0), None);
        }
    }

    #[test]
    fn a_rate_of_zero_has_no_arrivals() {
        assert_eq!(Pacer::new(0.0, 0.0, Duration::from_secs(1)).time_of(0.5), None);
    }
}
