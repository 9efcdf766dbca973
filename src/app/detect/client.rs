//! `client`: each app counts its own requests, and decides alone or reports to the fleet.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::counter::Counter;
use super::detector::{Detector, hits_in};
use super::hot_set::lock;
use super::sketch::{Sketch, busiest};
use crate::scenario::Threshold;
use crate::workload::keyspace::Key;

/// How long the fleet waits for the reports that are due.
const REPORT_DELAY: Duration = Duration::from_millis(20);

/// An app with `scope: app`.
pub struct LocalCounter {
    detector: Arc<Detector>,
    counter: RefCell<Counter>,
}

impl LocalCounter {
    pub fn new(detector: Arc<Detector>, threshold: Threshold) -> Self {
        Self { counter: Counter::new(threshold, detector.instances).into(), detector }
    }

    #[inline]
    pub fn count(&self, key: Key) {
        if self.counter.borrow_mut().add(key) {
            self.detector.change_log.record([&key], 1);
        }
    }

    #[inline]
    pub fn is_hot(&self, key: Key) -> bool {
        self.counter.borrow().is_hot(key)
    }

    pub async fn run_windows(self: Rc<Self>, window: Duration) {
        let end_window = || {
            let mut counter = self.counter.borrow_mut();
            let change_log = &self.detector.change_log;
            let mut before: foldhash::HashSet<_> = counter.hot().copied().collect();
            counter.end_window();
            change_log.record(counter.hot().filter(|key| !before.remove(key)), 1);
            change_log.record(&before, -1);
        };
        self.detector.every(window, Duration::ZERO, end_window).await;
    }
}

impl Drop for LocalCounter {
    /// An app that restarts loses its hot keys.
    fn drop(&mut self) {
        self.detector.change_log.record(self.counter.get_mut().hot(), -1);
    }
}

pub async fn report(detector: Arc<Detector>, sketch: Rc<RefCell<Sketch>>, every: Duration) {
    let send = || {
        let counts = sketch.borrow_mut().take();
        detector.messages.note(counts.iter().map(|&(key, _)| key), 1);
        let mut inbox = lock(&detector.inbox);
        counts.into_iter().for_each(|(key, count)| *inbox.entry(key).or_default() += count);
    };
    detector.every(every, Duration::ZERO, send).await;
}

/// Sums the reports, and publishes the result to every app.
pub async fn gather(detector: &Detector, threshold: Threshold, every: Duration) {
    let mut rounds = Rounds::new(threshold, every);
    let publish = || {
        let round = std::mem::take(&mut *lock(&detector.inbox));
        let hot = rounds.add(round);
        detector.messages.note(hot.iter().copied(), detector.instances);
        detector.hot_set.publish(hot, &detector.change_log);
    };
    detector.every(every, REPORT_DELAY.min(every / 2), publish).await;
}

/// The last rounds of reports: as few as cover a window.
struct Rounds {
    kept: VecDeque<HashMap<Key, u64>>,
    max_rounds: usize,
    sums: HashMap<Key, u64>,
    hits: f64,
}

impl Rounds {
    fn new(threshold: Threshold, every: Duration) -> Self {
        let max_rounds = threshold.window.as_nanos().div_ceil(every.as_nanos()) as usize;
        let hits = hits_in(threshold, every.mul_f64(max_rounds as f64));
        Self { kept: VecDeque::new(), max_rounds, sums: HashMap::default(), hits }
    }

    /// Returns the keys that are hot now.
    fn add(&mut self, round: HashMap<Key, u64>) -> Vec<Key> {
        round.iter().for_each(|(&key, count)| *self.sums.entry(key).or_default() += count);
        self.kept.push_back(round);
        if self.kept.len() > self.max_rounds {
            for (key, count) in self.kept.pop_front().into_iter().flatten() {
                self.sums.entry(key).and_modify(|sum| *sum -= count);
            }
            self.sums.retain(|_, sum| *sum > 0);
        }
        busiest(self.sums.iter().map(|(&key, &sum)| (key, sum as f64)), self.hits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdicts<const N: usize>(every_ms: u64, counts: [u64; N]) -> [bool; N] {
        let mut rounds = Rounds::new(Threshold::default(), Duration::from_millis(every_ms));
        counts
            .map(|count| !rounds.add([(Key::absent(0, 1), count)].into_iter().collect()).is_empty())
    }

    #[test]
    fn the_fleets_window_slides_over_its_reports() {
        assert_eq!(verdicts(500, [60, 40, 60, 39, 100]), [false, true, true, false, true]);
    }

    #[test]
    fn a_report_that_covers_two_windows_needs_twice_the_hits() {
        assert_eq!(verdicts(2000, [199, 200, 199]), [false, true, false]);
    }
}
