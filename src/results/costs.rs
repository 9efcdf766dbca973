//! What the mechanisms and the detector did, and what that cost.

use serde::{Deserialize, Serialize};

/// What the mechanisms did and cost, beyond what [`Stats`] and `nodes` show.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    /// Reads that reached an app: all but `edge_hits` and those that were never sent.
    #[serde(default)]
    pub reads: u64,
    /// Reads and writes of hot keys that got an answer, from Redis or from memory, and the commands
    /// that they took. Where hot keys differ in layout, only those with the most pieces to read, or
    /// to write, count.
    pub hot_reads: u64,
    pub hot_read_commands: u64,
    pub hot_writes: u64,
    pub hot_write_commands: u64,
    /// Keys in Redis beyond one per hot key, and the bytes of their extra copies.
    pub extra_keys: u64,
    pub extra_bytes: u64,
    /// The most that one app held in its L1 cache and Bloom filter.
    pub app_bytes: u64,
    pub edge_hits: u64,
    pub l1_hits: u64,
    /// Reads that the Bloom filter answered.
    pub filtered: u64,
    /// Invalidation messages that apps received.
    pub invalidations: u64,
    pub retries: u64,
    /// Requests that waited for the limiter, a lock or another's fetch, and for how long in all.
    pub waits: u64,
    pub waited_s: f64,
}

/// A detector's score against the keys that the generator really made hot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Detection {
    pub detector: String,
    /// Each time that a key turned hot.
    pub onsets: Vec<Onset>,
    /// Of the keys flagged over time, the share that were hot.
    pub precision: Option<f64>,
    /// Of the keys hot over time, the share that were flagged.
    pub recall: Option<f64>,
    /// Commands that the detector sent to the nodes, and bytes that it read from them.
    pub commands: u64,
    pub bytes: u64,
    /// With `scope: fleet`: the apps' reports and the broadcasts back to each app, and their bytes.
    #[serde(default)]
    pub messages: u64,
    #[serde(default)]
    pub message_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Onset {
    pub key: String,
    pub at_s: f64,
    /// Null if it was never found.
    pub found_after_s: Option<f64>,
}

impl Costs {
    pub fn add(&mut self, other: &Self) {
        self.reads += other.reads;
        self.hot_reads += other.hot_reads;
        self.hot_read_commands += other.hot_read_commands;
        self.hot_writes += other.hot_writes;
        self.hot_write_commands += other.hot_write_commands;
        self.edge_hits += other.edge_hits;
        self.l1_hits += other.l1_hits;
        self.filtered += other.filtered;
        self.invalidations += other.invalidations;
        self.retries += other.retries;
        self.waits += other.waits;
        self.waited_s += other.waited_s;
        // Every part reports the whole of these sizes, so they do not add up.
        self.extra_keys = self.extra_keys.max(other.extra_keys);
        self.extra_bytes = self.extra_bytes.max(other.extra_bytes);
        self.app_bytes = self.app_bytes.max(other.app_bytes);
    }
}

pub(super) fn join_detections(parts: &[&Detection]) -> Option<Detection> {
    let mean = |score: fn(&Detection) -> Option<f64>| {
        let scores: Vec<f64> = parts.iter().filter_map(|part| score(part)).collect();
        (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64)
    };
    Some(Detection {
        detector: parts.first()?.detector.clone(),
        onsets: parts.iter().flat_map(|part| part.onsets.clone()).collect(),
        precision: mean(|part| part.precision),
        recall: mean(|part| part.recall),
        commands: parts.iter().map(|part| part.commands).sum(),
        bytes: parts.iter().map(|part| part.bytes).sum(),
        messages: parts.iter().map(|part| part.messages).sum(),
        message_bytes: parts.iter().map(|part| part.message_bytes).sum(),
    })
}
