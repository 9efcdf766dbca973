//! A node's process, and the reasons for it to stand still.

use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::base::os::Process;

/// The process that a node has now, if any. Shared between the node and the quota's thread.
#[derive(Clone, Debug, Default)]
pub(super) struct Server(Arc<Mutex<Option<Running>>>);

/// The process runs only while neither a fault nor the quota holds it.
#[derive(Debug)]
struct Running {
    process: Process,
    frozen: bool,
    throttled: bool,
}

impl Running {
    fn is_held(&self) -> bool {
        self.frozen || self.throttled
    }
}

impl Server {
    pub fn adopt(&self, process: Process) {
        *self.lock() = Some(Running { process, frozen: false, throttled: false });
    }

    pub fn kill(&self) {
        // Reaping takes a while, and the quota must not wait for it.
        let running = self.lock().take();
        drop(running);
    }

    pub fn is_killed(&self) -> bool {
        self.lock().is_none()
    }

    /// How it ended, if it did so without being killed.
    pub fn exit(&self) -> Option<ExitStatus> {
        self.lock().as_mut()?.process.exit()
    }

    pub fn cpu(&self) -> Option<Duration> {
        self.lock().as_ref()?.process.cpu()
    }

    pub fn set_frozen(&self, frozen: bool) {
        self.change(|running| running.frozen = frozen);
    }

    pub fn set_throttled(&self, throttled: bool) {
        self.change(|running| running.throttled = throttled);
    }

    fn change(&self, change: impl FnOnce(&mut Running)) {
        if let Some(running) = &mut *self.lock() {
            let was_held = running.is_held();
            change(running);
            if running.is_held() != was_held {
                running.process.set_stopped(running.is_held());
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Running>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
