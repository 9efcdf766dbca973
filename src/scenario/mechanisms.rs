//! The settings of each mechanism.

use std::time::Duration;

use schemars::{JsonSchema, Schema, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::spelling::{Time, Word, spelled_as_word};
use crate::base::units::{Rate, Share};

spelled_as_word!(TtlJitter);

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EdgeCache {
    /// How long it keeps an answer.
    #[serde(with = "Time")]
    pub ttl: Duration,
}

impl Default for EdgeCache {
    fn default() -> Self {
        Self { ttl: Duration::from_secs(1) }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct L1Cache {
    /// How long it keeps an answer.
    #[serde(with = "Time")]
    pub ttl: Duration,
    /// The most keys that it holds, per app.
    pub entries: u32,
    /// Which keys it takes in.
    pub admit: Admit,
    /// How it hears of writes.
    pub invalidate: Invalidate,
    /// Start with it filled, instead of cold.
    pub prewarm: bool,
}

impl Default for L1Cache {
    fn default() -> Self {
        Self {
            ttl: Duration::from_secs(1),
            entries: 10_000,
            admit: Admit::All,
            invalidate: Invalidate::Ttl,
            prewarm: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Admit {
    /// Every key that is read.
    All,
    /// The keys that `detect` finds hot.
    Hot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Invalidate {
    /// It does not: entries only expire.
    Ttl,
    /// The writer publishes the key to all apps.
    Pubsub,
    /// Redis tells the apps, by client tracking.
    Tracking,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BloomFilter {
    /// The share of absent ids that it lets through.
    pub false_positives: Share,
}

impl Default for BloomFilter {
    fn default() -> Self {
        Self { false_positives: Share::new(0.01) }
    }
}

/// Needs `per_key` or `total`. Limits are for the whole fleet; each app enforces its part.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("anyOf" = [{"required": ["per_key"]}, {"required": ["total"]}]))]
pub struct RateLimit {
    /// The most requests for any one key.
    pub per_key: Option<Rate>,
    /// The most requests in all.
    pub total: Option<Rate>,
    /// The requests that may pass at once. By default, 20 ms of each rate, and at least 12 for
    /// each app.
    pub burst: Option<u32>,
    /// How long a request may wait for its turn. At 0 it is rejected at once.
    #[serde(with = "Time")]
    pub max_wait: Duration,
}

impl RateLimit {
    /// The fewest tokens in an app's bucket by default. With fewer, random arrivals are shed well
    /// below the limit.
    pub const LEAST_BURST: u32 = 12;

    /// Whether the default burst is more than each of `apps` earns of `rate` in all of `time`.
    pub fn is_scarce(rate: f64, apps: u32, time: Duration) -> bool {
        rate * time.as_secs_f64() < f64::from(apps * Self::LEAST_BURST)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rebuild {
    /// One lock in Redis for the fleet; the others wait.
    Mutex,
    /// The old value is served while one request refreshes it.
    LogicalExpiry,
    /// A request refreshes the key, at random, shortly before it expires.
    EarlyRefresh,
}

/// The most that is added to a TTL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TtlJitter {
    Fixed(Duration),
    OfTtl(Share),
}

impl Word for TtlJitter {
    const NAME: &str = "Jitter";

    fn parse(text: &str) -> Result<Self, String> {
        if text.contains('%') {
            return Share::parse(text).map(Self::OfTtl);
        }
        let or_share = |expected| format!("{expected}, or a share of the TTL such as `10%`");
        Duration::parse(text).map(Self::Fixed).map_err(or_share)
    }

    fn write(&self) -> Value {
        match self {
            Self::Fixed(duration) => duration.write(),
            Self::OfTtl(share) => share.write(),
        }
    }

    fn schema() -> Schema {
        json_schema!({"anyOf": [Duration::schema(), Share::schema()]})
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scattering {
    /// The copies of each hot key.
    pub copies: u16,
}

impl Default for Scattering {
    fn default() -> Self {
        Self { copies: 16 }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Buckets {
    /// The buckets of each hot key.
    pub count: u16,
}

impl Default for Buckets {
    fn default() -> Self {
        Self { count: 16 }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SplitValue {
    /// The parts of each hot value.
    pub parts: u16,
    /// How many of them a read needs. By default, all.
    pub parts_read: u16,
}

impl Default for SplitValue {
    fn default() -> Self {
        Self { parts: 8, parts_read: 8 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[schemars(transform = super::shapes::allow_bare_words)]
pub enum Purchase {
    /// GET, then DECR.
    Naive,
    /// One atomic script.
    #[default]
    Lua,
    /// Each app takes units in batches and sells them from memory.
    LocalQuota {
        /// The units that an app takes at a time.
        #[serde(default = "usual_batch")]
        batch: u32,
    },
}

fn usual_batch() -> u32 {
    20
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Replicas {
    /// The lab starts the larger of this and `redis.replicas` for each shard.
    pub per_shard: u32,
    /// The nodes that take reads. Purchases stay on the primary.
    pub read_from: ReadFrom,
}

impl Default for Replicas {
    fn default() -> Self {
        Self { per_shard: 1, read_from: ReadFrom::All }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReadFrom {
    /// The primary and its replicas.
    All,
    /// The replicas only.
    Replicas,
}

/// One per app for each node and for the origin.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CircuitBreaker {
    /// The requests that it must see before it can open.
    pub requests: u32,
    /// The share of them that must fail.
    pub errors: Share,
    /// How long it stays open before it tries again.
    #[serde(with = "Time")]
    pub sleep: Duration,
}

impl Default for CircuitBreaker {
    fn default() -> Self {
        Self { requests: 20, errors: Share::new(0.5), sleep: Duration::from_secs(5) }
    }
}
