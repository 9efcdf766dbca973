//! All that a command prints or asks. Text from a scenario, a result or a server never acts on the
//! terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use super::CliError;
use crate::base::text::{acts, plain_lines};

/// Prints lines of text on stdout.
pub fn print(text: impl Display) -> Result<(), CliError> {
    print_styled(plain_lines(text))
}

/// Prints tables, which bring their own colours and have made their cells plain.
///
/// A reader that has closed stdout wants no more, which is no failure.
pub fn print_styled(text: impl Display) -> Result<(), CliError> {
    match writeln!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(CliError::unavailable(format_args!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

/// JSON escapes only the first 32 control characters by itself.
pub fn print_json(value: &impl Serialize) -> Result<(), CliError> {
    let mut escaped = String::new();
    for letter in serde_json::to_string_pretty(value).map_err(CliError::unavailable)?.chars() {
        if acts(letter) && letter != '\n' {
            escaped += &format!("\\u{:04x}", u32::from(letter));
        } else {
            escaped.push(letter);
        }
    }
    print_styled(escaped)
}

/// Prints lines of text on stderr. If that is closed there is nobody left to tell.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{}", plain_lines(text));
}

/// Asks before anything is sent. False if there is no terminal to ask on.
pub async fn confirm(statement: &str) -> bool {
    if !io::stdin().is_terminal() {
        return false;
    }
    note(format_args!("{statement} Go on? [y/N]"));
    next_line().await.is_some_and(|line| matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// From stdin; `None` at its end.
pub async fn next_line() -> Option<String> {
    let (sender, line) = tokio::sync::oneshot::channel();
    // A thread of its own, which Ctrl-C need not wait for.
    std::thread::spawn(|| sender.send(io::stdin().lines().next()));
    line.await.ok()??.ok()
}
