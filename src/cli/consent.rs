//! The questions that come before anything is sent. `--yes` answers them all.

use std::io::{self, IsTerminal};

use super::output::note;

/// False if there is no terminal to ask on.
pub async fn confirm(statement: &str) -> bool {
    if !io::stdin().is_terminal() {
        return false;
    }
    note(format_args!("{statement} Go on? [y/N]"));
    let (sender, answer) = tokio::sync::oneshot::channel();
    // A thread of its own, which Ctrl-C need not wait for.
    std::thread::spawn(|| sender.send(io::stdin().lines().next()));
    matches!(answer.await, Ok(Some(Ok(line))) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}
