//! What a scan looks for, and how.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::units::Share;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// The server's own HOTKEYS (Redis 8.6 or later)
    Server,
    /// SCAN and OBJECT FREQ; needs an LFU maxmemory-policy
    Lfu,
    /// MONITOR, which can halve a busy node's throughput while it runs
    Monitor,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// By default, the cheapest that every node offers.
    pub method: Option<Method>,
    pub only: Option<Only>,
    pub top: usize,
    /// How long `server` and `monitor` watch.
    pub duration: Duration,
    /// The largest share of a node's time that a walk may take.
    pub pace: Share,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Only {
    Hot,
    Big,
}
