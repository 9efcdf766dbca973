//! The questions that come before anything is sent. `--yes` answers them all.

use std::io::{self, IsTerminal};

use super::Stop;
use super::output::note;
use crate::scenario::{Address, Disclosure};

/// Whether to send load to an address that is not loopback. False if there is no terminal to ask on.
pub async fn to_load(address: &Address, harm: &str) -> bool {
    ask(&format!("{address} is not on this machine. {harm}.")).await
}

/// Refuses to send a password where only the scenario's file says, unless the user agrees.
pub async fn to_disclose(disclosures: &[Disclosure]) -> Result<(), Stop> {
    let Some(first) = disclosures.first() else { return Ok(()) };
    let addresses: Vec<_> = disclosures.iter().map(|it| it.address.to_string()).collect();
    let source = if first.from_env { "in REDISCLI_AUTH" } else { "from the command line" };
    let fact = format!(
        "The scenario's file names {}, and hotshard would send the password {source} there.",
        addresses.join(", ")
    );
    if ask(&fact).await {
        return Ok(());
    }
    Err(Stop::refused(format!(
        "{fact} Nothing was sent. To agree, pass --yes, or name each server on the command line, \
         with --url and --set redis.address_map"
    )))
}

async fn ask(statement: &str) -> bool {
    if !io::stdin().is_terminal() {
        return false;
    }
    note(format_args!("{statement} Go on? [y/N]"));
    let (sender, answer) = tokio::sync::oneshot::channel();
    // A thread of its own, which Ctrl-C need not wait for.
    std::thread::spawn(|| sender.send(io::stdin().lines().next()));
    matches!(answer.await, Ok(Some(Ok(line))) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}
