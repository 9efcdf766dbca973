//! A verdict, and the reason for one that is `fail`.

use serde::{Deserialize, Serialize};

use super::Clause;

/// In order, from the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Fail,
    Inconclusive,
    Pass,
}

/// A clause of the goal that did not hold. Figures are fractions, milliseconds or counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breach {
    pub clause: Clause,
    /// Null for what the audit found, which covers the whole trial.
    pub phase: Option<String>,
    pub measured: f64,
    pub bound: f64,
}

impl Verdict {
    /// The verdict on parts that must all pass.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().min().unwrap_or(Self::Pass)
    }

    /// The verdict on parts of which one must pass.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().max().unwrap_or(Self::Fail)
    }

    /// As in "the trial passes".
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "passes",
            Self::Fail => "fails",
            Self::Inconclusive => "inconclusive",
        }
    }
}
