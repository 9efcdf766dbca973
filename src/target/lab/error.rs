//! What can go wrong with the lab.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use crate::base::Address;
use crate::client;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "neither redis-server nor valkey-server is on PATH. {advice}, or name one with --server"
    )]
    NotInstalled { advice: String },
    #[error("--server: {} is not a program that can be run", .0.display())]
    NotAProgram(PathBuf),
    #[error("redis.config.{name}: the server does not take {value:?}: {reason}")]
    Setting { name: String, value: String, reason: String },
    #[error("cannot {action} for the lab: {source}")]
    Io { action: &'static str, source: io::Error },
    #[error("the lab's server at {address} ended ({status}). The end of its log:\n{log}")]
    Died { address: Address, status: ExitStatus, log: String },
    #[error("the lab's server failed: {0}")]
    Command(#[from] client::Error),
    #[error(
        "gave up after {}s of waiting for {goal}. Is the machine overloaded, or the lab too large?",
        timeout.as_secs()
    )]
    TimedOut { goal: &'static str, timeout: Duration },
}

impl Error {
    /// Whether the scenario is at fault, and not the machine.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Setting { .. })
    }

    pub(super) fn io(action: &'static str) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { action, source }
    }
}
