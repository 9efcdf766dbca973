//! An entry of `mitigations`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::mechanisms::*;
use super::spelling::OptionalTime;
use super::{Detect, Rate};

/// Every mechanism, in the order in which a request meets them.
pub(super) const MECHANISMS: [&str; 13] = [
    "edge_cache",
    "l1_cache",
    "bloom_filter",
    "single_flight",
    "rate_limit",
    "rebuild",
    "ttl_jitter",
    "scattering",
    "buckets",
    "split_value",
    "purchase",
    "replicas",
    "circuit_breaker",
];

/// The mechanisms of one trial.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(transform = super::schema::allow_bare_mechanisms)]
pub struct Mitigation {
    /// The trial's name. By default, its mechanisms joined by `+`.
    pub name: String,
    /// Changes to the scenario for this trial, as `--set` makes them: `{redis.shards: 6}`.
    // Kept only to be shown, without passwords: `TrialPlan::scenario` has them applied.
    pub set: Map<String, Value>,
    /// Its gates switch on only at this time, as an emergency fix does.
    #[serde(with = "OptionalTime")]
    pub from: Option<Duration>,
    /// How `l1_cache: {admit: hot}` learns which keys are hot.
    #[serde(skip_serializing_if = "is_default")]
    pub detect: Detect,
    /// Gate: one cache in front of all apps, as a CDN is.
    pub edge_cache: Option<EdgeCache>,
    /// Gate: a cache in each app's memory.
    pub l1_cache: Option<L1Cache>,
    /// Gate: answers reads for ids that do not exist.
    pub bloom_filter: Option<BloomFilter>,
    /// Gate: one fetch per key and app at a time.
    #[serde(skip_serializing_if = "is_default")]
    pub single_flight: bool,
    /// Gate: sheds requests above a limit.
    pub rate_limit: Option<RateLimit>,
    /// Fill: how a key that has expired is read from the origin again.
    pub rebuild: Option<Rebuild>,
    /// Fill: the most that is added to each TTL, as a duration or a share of the TTL.
    pub ttl_jitter: Option<TtlJitter>,
    /// Layout: copies of each hot key, spread over the shards. Read one, write all.
    pub scattering: Option<Scattering>,
    /// Layout: each hot counter or stock in several keys. Write one, read all.
    pub buckets: Option<Buckets>,
    /// Layout: each hot value in several smaller keys.
    pub split_value: Option<SplitValue>,
    /// Layout: how a unit of stock is bought.
    #[serde(skip_serializing_if = "is_default")]
    pub purchase: Purchase,
    /// Route: send reads to replicas.
    pub replicas: Option<Replicas>,
    /// Route: stop calling a node, or the origin, while it fails.
    pub circuit_breaker: Option<CircuitBreaker>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Mitigation {
    /// Those that make it differ from `none`, in the order in which a request meets them.
    pub fn mechanisms(&self) -> Vec<&'static str> {
        let written = serde_json::to_value(self).expect("settings are plain data");
        MECHANISMS.into_iter().filter(|name| !written[name].is_null()).collect()
    }

    /// Whether it has a mechanism that `from` can hold back.
    pub fn has_gate(&self) -> bool {
        self.edge_cache.is_some()
            || self.l1_cache.is_some()
            || self.bloom_filter.is_some()
            || self.single_flight
            || self.rate_limit.is_some()
    }

    pub(super) fn rates(&self) -> impl Iterator<Item = Rate> {
        self.rate_limit.iter().flat_map(|limit| [limit.per_key, limit.total]).flatten()
    }
}
