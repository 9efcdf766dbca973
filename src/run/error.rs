//! Why a run was refused or cut short.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::engine::WorkerError;
use crate::results::{StoreError, Warning};
use crate::{report, service, target};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("interrupted")]
    Interrupted,
    #[error("cannot listen for Ctrl-C: {0}")]
    Signals(io::Error),
    #[error(
        "{0} Nothing was sent. To agree, pass --yes, or name each server on the command line, with \
         --url and --set redis.address_map"
    )]
    PasswordWithheld(String),
    #[error("cannot write a report in {}: {source}. Give --out another folder", path.display())]
    NoFolder { path: PathBuf, source: io::Error },
    #[error("{} {why}; give --out another folder", path.display())]
    FolderTaken { path: PathBuf, why: &'static str },
    #[error(
        "something else wrote {} during the run. It is untouched, and this run is in {}",
        path.display(), refuge.display()
    )]
    Displaced { path: PathBuf, refuge: PathBuf },
    #[error(transparent)]
    Target(target::Error),
    #[error(transparent)]
    Workers(#[from] WorkerError),
    #[error(transparent)]
    Service(#[from] service::Error),
    #[error(
        "a node served no reads while 1x was being measured; raise `redis.limits`, or give `redis.capacity`"
    )]
    NoCapacity,
    #[error(
        "slice 0 did not start this trial within {} s. Check that it is running, with the same \
         scenario and flags", .0.as_secs()
    )]
    NoLeader(Duration),
    #[error("{0}")]
    KeysLeft(Warning),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Report(report::Error),
    /// The first decides the exit code.
    #[error("{0}\n{1}")]
    Both(Box<Error>, Box<Error>),
}

impl<E: Into<target::Error>> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Target(error.into())
    }
}

impl Error {
    pub(super) fn and(self, later: Self) -> Self {
        Self::Both(self.into(), later.into())
    }

    pub fn is_interrupt(&self) -> bool {
        match self {
            Self::Both(first, _) => first.is_interrupt(),
            error => matches!(error, Self::Interrupted),
        }
    }

    /// Whether the plan or the flags are at fault, and not a server or this machine.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Both(first, _) => first.is_refusal(),
            Self::Target(error) => error.is_refusal(),
            Self::PasswordWithheld(_)
            | Self::Service(service::Error::Remote(_))
            | Self::FolderTaken { .. }
            | Self::Displaced { .. }
            | Self::Report(report::Error::NotOurs { .. }) => true,
            _ => false,
        }
    }
}
