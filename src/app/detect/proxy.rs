//! `proxy`: one counter for all that reaches Redis. A key that L1 absorbs looks cold to it.

use std::sync::Mutex;
use std::time::Duration;

use super::counter::Counter;
use super::hot_set::{ChangeLog, HotSet, lock};
use crate::scenario::Threshold;
use crate::workload::keyspace::Key;

pub struct Proxy {
    counter: Mutex<Counter>,
    pub window: Duration,
}

impl Proxy {
    pub fn new(threshold: Threshold) -> Self {
        Self { counter: Counter::new(threshold, 1).into(), window: threshold.window }
    }

    pub fn count(&self, hot_set: &HotSet, log: &ChangeLog, key: Key) {
        let mut counter = lock(&self.counter);
        if counter.add(key) {
            hot_set.publish(counter.hot().copied(), log);
        }
    }

    pub fn end_window(&self, hot_set: &HotSet, log: &ChangeLog) {
        let mut counter = lock(&self.counter);
        counter.end_window();
        hot_set.publish(counter.hot().copied(), log);
    }
}
