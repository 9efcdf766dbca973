//! Why a server could not be used. No message holds a password.

use std::path::PathBuf;

use redis::{Arg, Cmd};

use super::Failure;
use crate::base::Address;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach {address}: {reason}")]
    Unreachable { address: Address, reason: String },
    #[error("{address} turned the connection away: {reason}")]
    TurnedAway { address: Address, reason: String },
    #[error(
        "{address} announces the node on port {port} with no host. Set cluster-announce-hostname \
         on that node, or cluster-preferred-endpoint-type to ip"
    )]
    UnknownHost { address: Address, port: u16 },
    #[error(
        "cannot log in to {address} ({reason}). Give the right user and password in the URL, or \
         `user:@host` there and the password in REDISCLI_AUTH"
    )]
    Login { address: Address, reason: String },
    #[error(
        "{address} is not a loopback address, and loading it has not been agreed to; pass --yes"
    )]
    Remote { address: Address },
    #[error(
        "{address} is a Sentinel, and the primaries that it watches are {names:?}. Name one, as in \
         redis+sentinel://{address}/NAME"
    )]
    WhichPrimary { address: Address, names: Vec<String> },
    #[error("{address} refused {command}: {reason}")]
    Refused { address: Address, command: String, reason: String },
    #[error("{address} did not answer {command}: {reason}")]
    Unanswered { address: Address, command: String, reason: String },
    #[error("{address} has stopped answering")]
    Silent { address: Address },
    #[error("cannot use {}: {reason}. `redis.tls` takes PEM files", path.display())]
    TlsFile { path: PathBuf, reason: String },
    #[error("{address} failed a command on {key}: {}{}", failure.as_str().trim_end_matches('.'), advice(*failure))]
    Failed { address: Address, key: String, failure: Failure },
}

impl Error {
    /// Whether it is what a failover or a restart looks like, so that another try soon may work.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Failed { failure: Failure::Unreachable | Failure::ConnectionLost, .. } => true,
            Self::Failed { failure, .. } => {
                matches!(failure.code(), "CLUSTERDOWN" | "LOADING" | "TRYAGAIN" | "READONLY")
            }
            _ => matches!(self, Self::Unreachable { .. }),
        }
    }

    /// Whether it is what a Sentinel answers to a login or a command that is meant for a server.
    pub(super) fn may_be_sentinel(&self) -> bool {
        match self {
            Self::Refused { reason, .. } => reason.contains("unknown command"),
            _ => matches!(self, Self::Login { .. }),
        }
    }

    /// Whether a write reached a replica, as it does after a primary has been demoted.
    pub fn met_replica(&self) -> bool {
        matches!(self, Self::Failed { failure, .. } if failure.code() == "READONLY")
    }

    /// Whether the server is there but would not take a command, as a managed one or a proxy does.
    pub fn is_unsupported(&self) -> bool {
        matches!(self, Self::Refused { .. } | Self::Unanswered { .. })
    }
}

fn advice(failure: Failure) -> &'static str {
    match failure.code() {
        "NOPERM" => ". The user lacks a permission; docs/your-own-redis.md lists the least ACL",
        "OOM" => ". The server is out of memory; lower `keys.count`, `size` or `preload`",
        "READONLY" => ". It is a replica; give the primary's URL, or set `redis.read_only: true`",
        "MOVED" => ". It is a cluster that hides its slots; let the user run CLUSTER SLOTS",
        "LOADING" => ". The server is still starting; try again when it is ready",
        _ => "",
    }
}

/// A command's first word, which unlike its arguments is safe to show.
pub fn verb(command: &Cmd) -> String {
    match command.args_iter().next() {
        Some(Arg::Simple(verb)) => String::from_utf8_lossy(verb).into(),
        _ => String::new(),
    }
}
