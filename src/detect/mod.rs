//! Finding hot keys, one file per detector.

use crate::keyspace::Key;

/// What one app knows about which keys are hot.
pub enum Lookout {
    /// The scenario's hot keys, told in advance.
    Known,
}

impl Lookout {
    #[inline]
    pub fn is_hot(&self, key: Key) -> bool {
        match self {
            Self::Known => key.is_hot(),
        }
    }
}
