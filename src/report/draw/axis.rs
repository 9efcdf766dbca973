//! From a value to its position along an axis, and the ticks to mark there.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use crate::report::summary::Unit;

#[derive(Clone)]
pub struct Axis {
    least: f64,
    most: f64,
    log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// An axis that holds `values`: by powers of ten for milliseconds, and else from zero.
    pub fn fitting(values: impl IntoIterator<Item = f64>, unit: Unit) -> Self {
        let values = values.into_iter().filter(|value| value.is_finite() && *value > 0.0);
        let (least, most) =
            values.fold((f64::INFINITY, 0.0), |(least, most), v| (v.min(least), v.max(most)));
        match unit {
            Unit::Millis if most > 0.0 => Self::decades(least, most, unit),
            Unit::Millis => Self::decades(1.0, 10.0, unit),

            Unit::Count | Unit::Bytes | Unit::PerSecond => Self::up_to(most.max(4.0), unit, 5),
            Unit::Share | Unit::Seconds | Unit::Ratio => Self::up_to(most, unit, 5),
        }
    }

    /// From zero to exactly `most`, with at most `ticks` round ticks.
    pub fn up_to(most: f64, unit: Unit, ticks: usize) -> Self {
        let most = if most > 1e-6 { most } else { 1.0 };
        let points = RangedCoordf64::from(0.0..most).key_points(ticks);
        Self::with_ticks(0.0, most, points.into_iter().map(|v| (v, unit.tick(v))).collect())
    }

    pub fn with_ticks(least: f64, most: f64, ticks: Vec<(f64, String)>) -> Self {
        Self { least, most, log: false, ticks }
    }

    fn decades(least: f64, most: f64, unit: Unit) -> Self {
        // The margin leaves the smallest bar something to show.
        let first = (least.max(1e-3) / 1.3).log10().floor() as i32;
        let last = (most.log10().ceil() as i32).max(first + 1);
        let ticks = (first..=last).map(|power| 10f64.powi(power)).map(|v| (v, unit.tick(v)));
        Self { least: 10f64.powi(first), most: 10f64.powi(last), log: true, ticks: ticks.collect() }
    }

    /// Adds room at the far end, as a share of the length.
    pub fn padded(self, share: f64) -> Self {
        if self.log { self } else { Self { most: self.most * (1.0 + share), ..self } }
    }

    /// Gives zero, which powers of ten never reach, a tick of its own before them.
    pub fn with_zero(mut self, label: &str) -> Self {
        self.least /= 10.0;
        self.ticks.insert(0, (self.least, label.into()));
        self
    }

    /// From 0 to 1. A value beyond an end is put at that end.
    pub fn position(&self, value: f64) -> f64 {
        let value = value.max(self.least).min(self.most);
        if self.log {
            (value / self.least).ln() / (self.most / self.least).ln()
        } else {
            (value - self.least) / (self.most - self.least)
        }
    }
}
