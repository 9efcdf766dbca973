//! Ctrl-C and SIGTERM.

use std::io;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// Whether the user has asked this process to stop. Once raised it stays so, in every clone.
#[derive(Clone, Debug)]
pub struct Interrupt(watch::Receiver<bool>);

impl Interrupt {
    /// From now on these signals no longer end the process. They are noticed only while the
    /// current tokio runtime runs.
    pub fn listen() -> io::Result<Self> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let (raise, raised) = watch::channel(false);
        tokio::spawn(async move {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            raise.send_replace(true);
        });
        Ok(Self(raised))
    }

    pub async fn raised(&self) {
        if self.0.clone().wait_for(|&raised| raised).await.is_err() {
            std::future::pending().await
        }
    }

    pub fn is_raised(&self) -> bool {
        *self.0.borrow()
    }
}
