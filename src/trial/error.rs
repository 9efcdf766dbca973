//! Why a trial could not be played, or was cut short.

use std::time::Duration;

use crate::origin::mysql;
use crate::results::Warning;
use crate::scenario::{Address, ByteSize};
use crate::{client, fault, lab};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("interrupted")]
    Interrupted,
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
    #[error("{0}")]
    KeysLeft(Warning),
    #[error("cannot start a worker thread; lower --threads")]
    NoThread,
    #[error(
        "a node served no reads while 1x was being measured; raise `redis.limits`, or give `redis.capacity`"
    )]
    NoCapacity,
    #[error(
        "slice 0 did not start this trial within {} s. Check that it is running, with the same \
         scenario and flags", .0.as_secs()
    )]
    NoLeader(Duration),
}

/// A plan that would do harm, or cannot work here. Nothing has been loaded.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "redis.prefix: {address} already has keys under {prefix:?}. Choose another prefix, or \
         leave it out to get one that is unique to the run"
    )]
    PrefixInUse { address: Address, prefix: String },
    #[error(
        "the keys could take {needed} on {address}, which has {free} free, so other keys could be \
         evicted. Lower `keys.count`, `size` or `preload`"
    )]
    WouldEvict { address: Address, needed: ByteSize, free: ByteSize },
    #[error(
        "trial {trial:?} could take {needed} of memory, and this machine has {free} free. Lower \
         `keys.count`, `size`, `preload` or `apps.instances`"
    )]
    TooLittleMemory { trial: String, needed: ByteSize, free: ByteSize },
    #[error(
        "trial {trial:?} needs {needed} file descriptors, and the limit is {limit}. Raise the hard \
         limit (ulimit -Hn), or lower `apps.instances` or `apps.connections`"
    )]
    TooFewFiles { trial: String, needed: u64, limit: u64 },
    #[error(
        "trial {trial:?} reads from replicas, and shard {shard} of your server has none. Add one, \
         or leave the trial out with --only"
    )]
    NoReplica { trial: String, shard: usize },
    #[error(
        "trial {trial:?} cannot use `detect: {detector}`: {reason}. Use another server (in the lab, \
         with --server) or detector, or leave the trial out with --only"
    )]
    Detector { trial: String, detector: &'static str, reason: String },
    #[error(
        "trial {trial:?} opens {needed} connections to {address}, which has room for {free} more. \
         Lower `apps.instances` or `apps.connections`"
    )]
    TooManyClients { trial: String, address: Address, needed: u64, free: u64 },
    #[error("the fault `{fault}` cannot apply: {reason}")]
    Fault { fault: String, reason: String },
}

impl Error {
    /// The address that may be loaded only with the user's consent, if that is what stopped it.
    pub fn needs_consent(&self) -> Option<&Address> {
        match self {
            Self::Redis(client::Error::Remote { address }) => Some(address),
            _ => None,
        }
    }

    /// Whether the plan is at fault, and not a server.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Lab(error) => error.is_refusal(),
            Self::Redis(error) => {
                matches!(error, client::Error::Remote { .. } | client::Error::TlsFile { .. })
            }
            Self::Origin(error) => matches!(error, mysql::Error::Url | mysql::Error::Tls),
            Self::Refused(_) => true,
            _ => false,
        }
    }
}
