//! Why a scan stopped short.

use crate::capture::probe::{self};
use crate::client;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Probe(#[from] probe::Error),
    /// Why, and which options the user has.
    #[error("{0}")]
    NoMethod(String),
}

impl From<client::Error> for Error {
    fn from(error: client::Error) -> Self {
        Self::Probe(error.into())
    }
}
