//! Why a server could not be used. No message holds a password.

use std::io;
use std::path::PathBuf;

use super::Failure;
use crate::scenario::Address;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach {address}: {reason}. {advice}")]
    Unreachable { address: Address, reason: io::Error, advice: &'static str },
    #[error(
        "cannot log in to {address} ({code}). Give the right user and password in the URL, or the \
         password in REDISCLI_AUTH"
    )]
    Login { address: Address, code: &'static str },
    #[error(
        "{address} is not a loopback address, and loading it has not been agreed to; pass --yes"
    )]
    Remote { address: Address },
    #[error("{address} refused {command}: {reason}")]
    Refused { address: Address, command: String, reason: String },
    #[error("{address} did not answer {command}: {reason}")]
    Unanswered { address: Address, command: String, reason: String },
    #[error("cannot use {}: {reason}. `redis.tls` takes PEM files", path.display())]
    TlsFile { path: PathBuf, reason: String },
    #[error("{address} failed a command on {key}: {failure}{}", advice(*failure))]
    Failed { address: Address, key: String, failure: Failure },
}

impl Error {
    /// Whether it is what a failover or a restart looks like, so that another try soon may work.
    pub fn may_pass(&self) -> bool {
        use Failure::{ConnectionLost, Refused, Unreachable};
        match self {
            Self::Failed { failure, .. } => {
                matches!(
                    failure,
                    Unreachable | ConnectionLost | Refused("CLUSTERDOWN" | "LOADING" | "TRYAGAIN")
                )
            }
            _ => matches!(self, Self::Unreachable { .. }),
        }
    }

    /// Whether the server is there but would not take a command, as a managed one or a proxy does.
    pub fn is_unsupported(&self) -> bool {
        matches!(self, Self::Refused { .. } | Self::Unanswered { .. })
    }
}

fn advice(failure: Failure) -> &'static str {
    match failure {
        Failure::Refused("NOPERM") => {
            ". The user lacks a permission; docs/your-own-redis.md lists the least ACL"
        }
        Failure::Refused("OOM") => {
            ". The server is out of memory; lower `keys.count`, `size` or `preload`"
        }
        Failure::Refused("READONLY") => {
            ". It is a replica; give the primary's URL, or set `redis.read_only: true`"
        }
        Failure::Refused("MOVED") => {
            ". It is a cluster that hides its slots; let the user run CLUSTER SLOTS"
        }
        Failure::Refused("LOADING") => ". The server is still starting; try again when it is ready",
        _ => "",
    }
}
