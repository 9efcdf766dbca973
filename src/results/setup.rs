//! What a trial ran on and with.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::scenario::{Change, Deployment};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// Such as `Redis 7.0.15`; null where the server would not say.
    pub server: Option<String>,
    /// True in the lab, false on the user's own server.
    pub lab: bool,
    /// Per node: a real quota, as a share of one core.
    pub cpu_limit: Option<f64>,
    /// Per node and second, on the modelled link.
    pub ops_limit: Option<f64>,
    /// The commands that a new connection counted as against `ops_limit`.
    #[serde(default)]
    pub connection_cost: Option<u32>,
    /// Bytes per node and second, on the modelled link.
    pub bandwidth_limit: Option<u64>,
    pub apps: u32,
    /// `redis.topology`, where it was given or Sentinels were found.
    #[serde(default)]
    pub topology: Option<Deployment>,
    /// True if `demand` is the servers' own count, which lacks what never reached them.
    #[serde(default)]
    pub counted_by_servers: bool,
    /// Such as `l1_cache` and `rate_limit`; empty for `none`.
    pub mechanisms: Vec<String>,
    /// The parts that a read fetches and those that a value has, if it leaves some out.
    #[serde(default)]
    pub parts_read: Option<(u16, u16)>,
    /// When the gates switched on, if not at the start.
    pub from_s: Option<f64>,
    /// True if a mechanism was told the hot keys in advance.
    pub foresight: bool,
    pub hot_keys: Vec<String>,
    /// Whether a mechanism answers from a copy that may be out of date.
    pub may_be_stale: bool,
    /// How long its caches keep an answer that no write can take back.
    #[serde(default)]
    pub cached_for_ms: f64,
    /// The lab's settings that differ from the server's defaults, and bear on how it behaves.
    #[serde(default)]
    pub config: BTreeMap<String, String>,
    /// What the entry's `set` and the swept value changed.
    #[serde(default)]
    pub changes: Vec<Change>,
}

impl Setup {
    /// Its changes to the load, the faults or the goal, on which trials must agree to be compared.
    pub fn changed_terms(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.aspect.is_term())
    }
}
