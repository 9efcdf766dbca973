//! An entry of `mitigations`.

use std::time::Duration;

use schemars::{JsonSchema, Schema, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use strum::{IntoStaticStr, VariantNames};

use super::keys::Kind;
use super::mechanisms::*;
use super::{Detect, Service};
use crate::base::spelling::OptionalTime;
use crate::base::units::Rate;

/// The mechanisms of one trial.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(transform = allow_bare_mechanisms)]
pub struct Mitigation {
    /// The trial's name. By default, its mechanisms joined by `+`.
    pub name: String,
    /// Changes to the scenario for this trial, as `--set` makes them: `{redis.shards: 6}`.
    // Kept only to be shown, without passwords: `TrialPlan::scenario` has them applied.
    pub set: Map<String, Value>,
    /// Set for an entry that `--service` added. No file can name one.
    #[serde(skip)]
    pub service: Option<Service>,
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

/// One field of a [`Mitigation`], in the order in which a request meets them.
#[derive(Clone, Copy, Debug, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Mechanism {
    EdgeCache(EdgeCache),
    L1Cache(L1Cache),
    BloomFilter(BloomFilter),
    SingleFlight,
    RateLimit(RateLimit),
    Rebuild(Rebuild),
    TtlJitter(TtlJitter),
    Scattering(Scattering),
    Buckets(Buckets),
    SplitValue(SplitValue),
    Purchase(Purchase),
    Replicas(Replicas),
    CircuitBreaker(CircuitBreaker),
}

pub(super) const MECHANISMS: &[&str] = Mechanism::VARIANTS;

/// All that the rest of the program must know of a mechanism.
#[derive(Clone, Copy, Debug, Default)]
pub struct MechanismNeeds {
    /// Whether `from` can hold it back.
    pub is_gate: bool,
    pub origin: bool,
    pub ttl: bool,
    /// If there are any, it needs a hot key of one of these kinds.
    pub hot_kinds: &'static [Kind],
    pub rates: [Option<Rate>; 2],
    /// The setting that makes it write to Redis even if no request does.
    pub writes: Option<&'static str>,
    /// Whether all apps share it, so that slices cannot.
    pub one_process: bool,
    /// From each app to each node, beside the pool.
    pub connections: u32,
    /// Whether it answers from a copy that may be out of date.
    pub may_be_stale: bool,
    /// How long it keeps an answer after another app's write, and after the app's own.
    pub cached_for: [Duration; 2],
}

impl Mechanism {
    /// As the scenario writes it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn needs(self) -> MechanismNeeds {
        let nothing = MechanismNeeds::default();
        let gate = MechanismNeeds { is_gate: true, ..nothing };
        let layout = |hot_kinds| MechanismNeeds { hot_kinds, writes: Some(self.name()), ..nothing };
        match self {
            Self::EdgeCache(EdgeCache { ttl }) => MechanismNeeds {
                one_process: true,
                may_be_stale: true,
                cached_for: [ttl; 2],
                ..gate
            },
            Self::L1Cache(L1Cache { invalidate, ttl, .. }) => MechanismNeeds {
                cached_for: [
                    if invalidate == Invalidate::Ttl { ttl } else { Duration::ZERO },
                    Duration::ZERO,
                ],
                writes: (invalidate == Invalidate::Pubsub).then_some("l1_cache.invalidate"),
                connections: (invalidate != Invalidate::Ttl).into(),
                may_be_stale: true,
                ..gate
            },
            Self::BloomFilter(_) | Self::SingleFlight => gate,
            Self::RateLimit(limit) => {
                MechanismNeeds { rates: [limit.per_key, limit.total], ..gate }
            }
            Self::Rebuild(how) => {
                MechanismNeeds { origin: true, ttl: how != Rebuild::Mutex, ..nothing }
            }
            Self::TtlJitter(_) => MechanismNeeds { ttl: true, ..nothing },
            Self::Scattering(_) => layout(&[Kind::String, Kind::Custom]),
            Self::Buckets(_) => layout(&[Kind::Counter, Kind::Stock]),
            Self::SplitValue(_) => layout(&[Kind::String]),
            Self::Purchase(_) => layout(&[Kind::Stock]),
            Self::Replicas(_) => MechanismNeeds { may_be_stale: true, ..nothing },
            Self::CircuitBreaker(_) => nothing,
        }
    }
}

impl Mitigation {
    /// Those that make it differ from `none`.
    pub fn mechanisms(&self) -> impl Iterator<Item = Mechanism> + use<> {
        let Self {
            name: _,
            set: _,
            service: _,
            from: _,
            detect: _,
            edge_cache,
            l1_cache,
            bloom_filter,
            single_flight,
            rate_limit,
            rebuild,
            ttl_jitter,
            scattering,
            buckets,
            split_value,
            purchase,
            replicas,
            circuit_breaker,
        } = *self;
        let all = [
            edge_cache.map(Mechanism::EdgeCache),
            l1_cache.map(Mechanism::L1Cache),
            bloom_filter.map(Mechanism::BloomFilter),
            single_flight.then_some(Mechanism::SingleFlight),
            rate_limit.map(Mechanism::RateLimit),
            rebuild.map(Mechanism::Rebuild),
            ttl_jitter.map(Mechanism::TtlJitter),
            scattering.map(Mechanism::Scattering),
            buckets.map(Mechanism::Buckets),
            split_value.map(Mechanism::SplitValue),
            (!is_default(&purchase)).then_some(Mechanism::Purchase(purchase)),
            replicas.map(Mechanism::Replicas),
            circuit_breaker.map(Mechanism::CircuitBreaker),
        ];
        all.into_iter().flatten()
    }

    pub fn needs(&self) -> impl Iterator<Item = MechanismNeeds> + use<> {
        self.mechanisms().map(Mechanism::needs)
    }

    pub(super) fn rates(&self) -> impl Iterator<Item = Rate> {
        self.needs().flat_map(|needs| needs.rates).flatten()
    }

    /// Whether L1 takes only the keys that `detect` finds.
    pub fn uses_detector(&self) -> bool {
        self.l1_cache.is_some_and(|cache| cache.admit == Admit::Hot)
    }
}

/// For an entry of `mitigations`: a mechanism may be a bare word, or a name with no value.
fn allow_bare_mechanisms(schema: &mut Schema) {
    let mut entry = schema.clone().to_value();
    let words = MECHANISMS.iter().copied().filter(|&name| name != "rate_limit");
    for name in words.clone() {
        let settings = &mut entry["properties"][name];
        let description = settings["description"].clone();
        *settings = json!({"description": description, "anyOf": [settings, {"enum": [null, {}]}]});
    }
    let words: Vec<_> = ["none"].into_iter().chain(words).collect();
    *schema = json_schema!({"anyOf": [{"enum": words}, entry]});
}
