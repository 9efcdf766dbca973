//! What each node did during a trial.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeStats {
    pub address: String,
    /// From 1.
    pub shard: u32,
    /// At the start of the trial.
    pub role: Role,
    /// Commands routed to it, sent or not.
    pub demand: u64,
    /// Commands sent.
    pub commands: u64,
    /// Both ways.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Primary,
    Replica,
}

impl NodeStats {
    pub(super) fn add(&mut self, other: &Self) {
        self.demand += other.demand;
        self.commands += other.commands;
        self.bytes += other.bytes;
    }
}
