//! How a command ends.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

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
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Why a command stopped short.
#[derive(Debug)]
pub struct Stop {
    pub exit: Exit,
    pub message: String,
}

impl Stop {
    pub fn refused(message: impl Display) -> Self {
        Self { exit: Exit::Refused, message: message.to_string() }
    }

    pub fn unavailable(message: impl Display) -> Self {
        Self { exit: Exit::Unavailable, message: message.to_string() }
    }

    pub(super) fn announce(self) -> Exit {
        note(format_args!("error: {}", self.message));
        self.exit
    }
}

/// Prints a command's output. Unlike `println!`, a closed stdout is an error and not a panic.
pub fn print(text: impl Display) -> Result<(), Stop> {
    writeln!(io::stdout().lock(), "{text}")
        .map_err(|error| Stop::unavailable(format_args!("cannot write to stdout: {error}")))
}

/// Prints a line on stderr. If that is closed there is nobody left to tell.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{text}");
}
