//! One trial in `result.json`. Times ending in `_s` count from the start of the first phase.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Distribution, Stats, Warning};

/// Totals leave warm-ups out. Fields marked "judged" are worked out from the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The name of its entry in `mitigations`; rounds and swept values share it.
    pub name: String,
    /// The round of `--repeat`, from 0.
    pub round: u32,
    /// The value of `--sweep`, as typed.
    pub swept: Option<String>,
    /// False if it was cut short.
    pub complete: bool,
    /// When its first phase began, in seconds since 1970.
    pub started: f64,
    /// Judged.
    pub verdict: Option<Verdict>,
    /// Judged in part.
    pub warnings: Vec<Warning>,
    pub setup: Setup,
    pub goal: Option<Slo>,
    pub total: Stats,
    pub hot: Stats,
    pub bystanders: Stats,
    pub phases: Vec<Phase>,
    pub groups: Vec<Group>,
    pub nodes: Vec<NodeStats>,
    /// Judged: the busiest node's demand per second, in its busiest phase.
    pub peak: f64,
    /// Judged: that demand over the mean of the nodes.
    pub skew: Option<f64>,
    pub generator: Generator,
    /// The largest scale that met the goal.
    pub headroom: Option<f64>,
    /// How `headroom` was found.
    pub search: Option<Search>,
    pub origin: Option<Origin>,
    pub stock: Option<Stock>,
    pub counters: Option<Counters>,
    pub costs: Costs,
    /// Why requests failed, such as `OOM` or `connection lost`, and how many.
    pub errors: BTreeMap<String, u64>,
    pub faults: Vec<Fault>,
    pub detection: Option<Detection>,
    pub top_keys: Vec<TopKey>,
    /// Slowest first.
    pub slowest: Vec<SlowRequest>,
    /// Covers warm-ups too. No interval spans two phases.
    pub intervals: Vec<Interval>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
}

/// What the trial ran on and with.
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
    /// Bytes per node and second, on the modelled link.
    pub bandwidth_limit: Option<u64>,
    pub apps: u32,
    /// Such as `l1_cache` and `rate_limit`; empty for `none`.
    pub mechanisms: Vec<String>,
    /// When the gates switched on, if not at the start.
    pub from_s: Option<f64>,
    /// True if a mechanism was told the hot keys in advance.
    pub foresight: bool,
    pub hot_keys: Vec<String>,
    /// Whether a mechanism answers from a copy that may be out of date.
    pub may_be_stale: bool,
}

/// The `slo`. `success` is a fraction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slo {
    pub success: Option<f64>,
    pub p50_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    pub p999_ms: Option<f64>,
    pub staleness_ms: Option<f64>,
    pub of: Audience,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    #[default]
    All,
    Hot,
    Bystanders,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Phase {
    pub name: String,
    pub start_s: f64,
    /// As run, which is less than planned in a trial that was cut short.
    pub duration_s: f64,
    pub warmup: bool,
    /// True for `rate: max`.
    pub closed_loop: bool,
    /// The keys that it names under `hot`.
    pub hot_keys: Vec<String>,
    #[serde(flatten)]
    pub stats: Stats,
    pub hot: Stats,
    pub bystanders: Stats,
    /// Commands routed to each of the trial's `nodes`.
    pub demand: Vec<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    #[serde(flatten)]
    pub stats: Stats,
    pub origin_queries: u64,
}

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Generator {
    /// All of this process, during the phases.
    pub cpu_s: f64,
    /// Judged from `lag_ms`; null for `rate: max`.
    pub lag_p99_ms: Option<f64>,
    /// From due to picked up.
    pub lag_ms: Distribution,
    pub threads: u32,
    /// The time that the preload took.
    pub preload_s: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// True if the generator, or the search's range, reached its limit before the mitigation did.
    pub at_least: bool,
    /// Requests per second in the busiest phase at the scale found.
    pub rate: Option<f64>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub scale: f64,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub queries: u64,
    /// False for the model.
    pub real: bool,
    pub connections: u32,
    /// The most connections in use at once.
    pub peak_in_use: u32,
    /// The most queries waiting for a connection at once.
    pub peak_waiting: u32,
}

/// The audit of all `stock` keys: what Redis holds, against what buyers were told.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stock {
    pub units: u64,
    /// Purchases confirmed to buyers, less the unpaid ones that went back on sale.
    pub sold: u64,
    /// Units sold beyond those that a key had.
    pub oversold: u64,
    /// Still on sale in Redis.
    pub remaining: u64,
    /// Gone from Redis, yet sold to nobody.
    pub stranded: u64,
    /// Buyers told "sold out" while a unit was neither sold nor being bought.
    pub false_sellouts: u64,
    /// Attempts to take units that got no answer.
    pub unknown: u64,
    /// Confirmed purchases that Redis's balance does not show.
    pub lost_writes: u64,
    /// Unpaid units that went back on sale.
    pub returned: u64,
}

/// The audit of all `counter` keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    pub acknowledged: u64,
    /// The sum of the counters in Redis.
    pub stored: u64,
    /// Increments that got no answer.
    pub unknown: u64,
    /// Acknowledged increments that Redis does not show.
    pub lost_writes: u64,
}

/// What the mechanisms did and cost, beyond what [`Stats`] and `nodes` show.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    /// Reads and writes of hot keys that went to Redis, and the commands that they took.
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// Such as `kill hot-primary`.
    pub label: String,
    pub start_s: f64,
    /// When it was undone, or a one-off was done; null if it lasted to the end.
    pub end_s: Option<f64>,
    /// False for a failover that hotshard saw but did not cause.
    pub planned: bool,
    /// Whether it explains an acknowledged write that Redis does not show.
    pub can_lose_writes: bool,
    /// Judged: from its start until service was healthy for good; 0 if it did no harm; null if
    /// service did not recover.
    pub recovery_s: Option<f64>,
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
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Onset {
    pub key: String,
    pub at_s: f64,
    /// Null if it was never found.
    pub found_after_s: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TopKey {
    pub key: String,
    pub requests: u64,
    /// Judged: of all requests offered.
    pub share: f64,
    pub shard: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SlowRequest {
    /// `app-N/M`: that app's Mth request, the same in every trial.
    pub id: String,
    pub key: String,
    pub hot: bool,
    pub write: bool,
    pub due_s: f64,
    /// `ok`, `timed out` or `failed`.
    pub outcome: String,
    pub latency_ms: f64,
    /// Where the time went. The rest is lag and the pause between retries.
    pub limiter_ms: f64,
    pub pool_ms: f64,
    pub redis_ms: f64,
    pub lock_ms: f64,
    pub origin_ms: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub start_s: f64,
    pub duration_s: f64,
    /// An index into the trial's `phases`.
    pub phase: usize,
    #[serde(flatten)]
    pub stats: Stats,
    /// Commands routed to each of the trial's `nodes`.
    pub demand: Vec<u64>,
    /// Requests offered and served in each of the trial's `groups`.
    pub group_offered: Vec<u64>,
    pub group_ok: Vec<u64>,
    pub origin_queries: u64,
    /// The most origin connections in use at once.
    pub origin_in_use: u32,
}
