//! The top of `result.json`.

use serde::{Deserialize, Serialize};

use super::Trial;

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    /// False if the run was interrupted or lost its server.
    pub complete: bool,
    pub name: String,
    /// The version of hotshard that measured it.
    pub version: String,
    /// The command line that repeats the run, without secrets.
    pub command: Vec<String>,
    /// As resolved, without secrets. Kept as plain data, so that any later version can open it.
    pub scenario: serde_json::Value,
    /// 1x, in requests per second.
    pub capacity: Option<f64>,
    /// The path that `--sweep` varied.
    pub sweep: Option<String>,
    pub slice: Option<Slice>,
    /// In the order run: with `--repeat`, one round of all trials after another.
    pub trials: Vec<Trial>,
}

/// Which share of a distributed run this is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slice {
    pub index: u32,
    pub of: u32,
    /// The same in all slices of one run, and in no other.
    pub run_id: String,
}
