//! Why a service cannot be used.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the service {name:?} did not come up: {why}. The end of {}:\n{lines}", log.display())]
    NotUp { name: String, why: String, log: PathBuf, lines: String },
    #[error("cannot reach the service at {url}: {reason}")]
    Unreachable { url: String, reason: String },
    #[error(
        "the service at {0} is not on this machine, and loading it has not been agreed to; pass --yes"
    )]
    Remote(String),
    #[error("cannot {action} for a service: {source}")]
    Io { action: &'static str, source: io::Error },
}

impl Error {
    pub(super) fn io(action: &'static str) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { action, source }
    }
}
