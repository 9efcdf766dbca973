//! A factor that faults change and restore.

use std::sync::{Mutex, MutexGuard};

/// The product of the factors in force, so that faults may overlap.
#[derive(Debug, Default)]
pub struct Multiplier(Mutex<Vec<f64>>);

impl Multiplier {
    pub fn apply(&self, factor: f64) {
        self.factors().push(factor);
    }

    pub fn lift(&self, factor: f64) {
        let mut factors = self.factors();
        if let Some(index) = factors.iter().position(|&applied| applied == factor) {
            factors.remove(index);
        }
    }

    pub fn value(&self) -> f64 {
        self.factors().iter().product()
    }

    fn factors(&self) -> MutexGuard<'_, Vec<f64>> {
        self.0.lock().expect("nothing panics while it holds a dial")
    }
}
