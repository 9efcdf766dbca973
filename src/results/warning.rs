//! Doubts about a measurement. Each says what to change.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Warning {
    /// Judged: the generator could not keep up.
    GeneratorLimit { lagged: u64 },
    /// Judged: the generator stalled briefly, which did not decide the verdict.
    Hiccup { lag_max_ms: f64 },
    /// Judged: reads found no value, and there is no origin to fill it.
    Misses { share: f64 },
    /// Requests timed out waiting for a connection while the nodes had time to spare.
    PoolLimit { timeouts: u64 },
    /// Unlimited lab nodes and the generator's threads outnumber the cores.
    TooFewCores { nodes: u32, threads: u32, cores: u32 },
    /// This setting's TTL is longer than the trial, so nothing expired.
    TtlOutlastsRun { setting: String },
    /// A shard changed its primary with no fault to explain it.
    UnplannedFailover { shard: u32, at_s: f64 },
    /// The server refused these commands, so hotshard could not see `what`.
    Unseen { commands: String, what: String },
    /// A fault could not be applied or undone.
    FaultFailed { label: String, reason: String },
    /// A slice began after the others.
    LateStart { slice: u32, by_s: f64 },
    /// Keys could not be removed from the user's server; they expire by themselves.
    KeysLeft { prefix: String, reason: String },
}
