//! What a figure counts, and so how it is written.

use crate::base::figures::{amount, bytes, count, digits, millis, percent, rate, seconds, short};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Share,
    Millis,
    Seconds,
    PerSecond,
    Count,
    Ratio,
    Bytes,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Share => percent(value),
            Self::Millis => millis(value),
            Self::Seconds => seconds(value),
            Self::PerSecond => rate(value),
            Self::Count => count(value.round() as u64),
            Self::Ratio => amount(value),
            Self::Bytes => bytes(value as u64),
        }
    }

    /// With all the digits that a goal, or a near miss of it, needs.
    pub fn exact(self, value: f64) -> String {
        match self {
            Self::Share => format!("{}%", digits(value * 100.0, 7)),
            Self::Millis if value < 1e3 => format!("{} ms", digits(value, 5)),
            Self::Millis => format!("{} s", digits(value / 1e3, 5)),
            _ => self.show(value),
        }
    }

    /// A figure that misses `bound`, which it must not be rounded to.
    pub fn show_beside(self, value: f64, bound: f64) -> String {
        if self.show(value) == self.show(bound) { self.exact(value) } else { self.show(value) }
    }

    /// Short enough for a tick on an axis.
    pub fn tick(self, value: f64) -> String {
        match self {
            _ if value == 0.0 => "0".into(),
            Self::Seconds => format!("{} s", digits(value, 4)),
            Self::PerSecond => format!("{}/s", short(value)),
            Self::Count | Self::Ratio => short(value),
            Self::Share | Self::Millis | Self::Bytes => self.show(value),
        }
    }
}
