//! Why the servers of a trial cannot be used.

use super::refusal::Refusal;
use super::{fault, lab};
use crate::app::origin::mysql;
use crate::client;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Lab(#[from] lab::Error),
    #[error(transparent)]
    Redis(#[from] client::Error),
    #[error(transparent)]
    Origin(#[from] mysql::Error),
    #[error("cannot prepare a fault: {0}")]
    Fault(#[from] fault::Error),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl Error {
    /// Whether the plan is at fault, and not a server.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Lab(error) => error.is_refusal(),
            Self::Redis(error) => {
                matches!(
                    error,
                    client::Error::Remote { .. }
                        | client::Error::TlsFile { .. }
                        | client::Error::WhichPrimary { .. }
                )
            }
            Self::Origin(error) => error.is_refusal(),
            Self::Fault(_) => false,
            Self::Refused(_) => true,
        }
    }
}
