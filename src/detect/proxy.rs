//! `proxy`: one counter for all that reaches Redis. A key that L1 absorbs goes cold to it.

use std::sync::Mutex;
use std::time::Duration;

use super::counter::Counter;
use super::{Detector, lock};
use crate::keyspace::Key;
use crate::scenario::Threshold;

pub struct Proxy {
    counter: Mutex<Counter>,
    window: Duration,
}

impl Proxy {
    pub fn new(threshold: Threshold) -> Self {
        Self { counter: Counter::new(threshold, 1).into(), window: threshold.window }
    }

    pub fn count(&self, detector: &Detector, key: Key) {
        let mut counter = lock(&self.counter);
        if counter.add(key) {
            detector.board.publish(counter.hot().copied(), &detector.journal);
        }
    }

    pub async fn watch(&self, detector: &Detector) {
        let turn = || {
            let mut counter = lock(&self.counter);
            counter.turn();
            detector.board.publish(counter.hot().copied(), &detector.journal);
        };
        detector.every(self.window, Duration::ZERO, turn).await;
    }
}
