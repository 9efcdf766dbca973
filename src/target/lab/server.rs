//! A node's process, and the reasons for it to stand still.

use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::base::os::Process;

/// The process that a node has now, if any. Shared between the node and the quota's thread.
#[derive(Clone, Debug, Default)]
pub(super) struct Server(Arc<Mutex<Option<Running>>>);

#[derive(Debug)]
struct Running {
    process: Process,
    stop_reasons: StopReasons,
}

/// The process runs only while neither a fault nor the quota holds it.
#[derive(Debug, Default)]
struct StopReasons {
    frozen: bool,
    throttled: bool,
}

impl StopReasons {
    fn any(&self) -> bool {
        self.frozen || self.throttled
    }
}

impl Server {
    pub fn adopt(&self, process: Process) {
        *self.lock() = Some(Running { process, stop_reasons: StopReasons::default() });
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
        self.change(|stop_reasons| stop_reasons.frozen = frozen);
    }

    pub fn set_throttled(&self, throttled: bool) {
        self.change(|stop_reasons| stop_reasons.throttled = throttled);
    }

    fn change(&self, change: impl FnOnce(&mut StopReasons)) {
        if let Some(Running { process, stop_reasons }) = &mut *self.lock() {
            let was_held = stop_reasons.any();
            change(stop_reasons);
            if stop_reasons.any() != was_held {
                process.set_stopped(stop_reasons.any());
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Running>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
