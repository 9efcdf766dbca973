//! What the ledger finds of one answer.

use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Check {
    pub wrong: Option<Wrong>,
    /// The age of a stale answer.
    pub stale: Option<Duration>,
    /// Whether it was the first read to begin after an acknowledged write of its key.
    pub follows_write: bool,
}

/// An answer that the app took for a success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrong {
    FalseSellOut,
    /// A miss on a key that had been loaded or written, and that nothing refills.
    KeyLost,
}

impl Check {
    pub(super) fn wrong_if(is_wrong: bool, wrong: Wrong) -> Self {
        Self { wrong: is_wrong.then_some(wrong), ..Self::default() }
    }
}

impl Wrong {
    /// Its name among a trial's errors.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::FalseSellOut => "false sell-out",
            Self::KeyLost => "key lost",
        }
    }
}
