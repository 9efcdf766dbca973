//! What is the same for the servers of every trial of a run.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::lab::{self, Binary};
use crate::scenario::Slice;

#[derive(Clone, Debug, Default)]
pub struct RunSettings {
    /// Unique to the run, and the same in each of its slices.
    pub run_id: String,
    /// The lab's binary, if not the one on PATH.
    pub server: Option<PathBuf>,
    /// Whether the user has agreed to load addresses that are not loopback.
    pub allow_remote: bool,
    pub slice: Option<Slice>,
    pub start_at: Option<SystemTime>,
    /// 1x, in requests per second, once it is known.
    pub capacity: Option<f64>,
}

impl RunSettings {
    /// Whether this process loads and removes the keys.
    pub fn leads(&self) -> bool {
        self.slice.is_none_or(|slice| slice.index == 0)
    }

    pub fn slices(&self) -> u32 {
        self.slice.map_or(1, |slice| slice.of)
    }

    /// The time left until `--start-at`.
    pub fn time_to_start(&self) -> Duration {
        self.start_at
            .and_then(|start| start.duration_since(SystemTime::now()).ok())
            .unwrap_or_default()
    }

    pub(super) fn binary(&self) -> Result<Binary, lab::Error> {
        Binary::find(self.server.as_deref())
    }
}
