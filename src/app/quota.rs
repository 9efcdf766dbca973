//! The units of one stock that an app holds under `local_quota`.

use std::cell::Cell;

use tokio::sync::Mutex;

#[derive(Default)]
pub(super) struct Quota {
    pub held: Cell<u32>,
    pub unrecorded: Cell<u64>,
    /// One buyer fetches the next batch while the others wait.
    pub refill: Mutex<()>,
}
