//! How a command ends.

use std::fmt::Display;
use std::process::ExitCode;

use crate::base::os::Interrupt;

/// The exit codes that scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    SloMissed = 1,
    /// A bad scenario or flag, or a refusal that keeps the user's server safe.
    Refused = 2,
    /// A server could not be started, reached or logged in to, or output could not be written.
    Unavailable = 3,
    Inconclusive = 4,
    Interrupted = Interrupt::EXIT_CODE as isize,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Why a command stopped short.
#[derive(Debug)]
pub struct CliError {
    pub exit: Exit,
    pub message: String,
}

impl CliError {
    pub fn refused(message: impl Display) -> Self {
        Self { exit: Exit::Refused, message: message.to_string() }
    }

    pub fn unavailable(message: impl Display) -> Self {
        Self { exit: Exit::Unavailable, message: message.to_string() }
    }
}
