//! The `keys` section.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shapes::Command;
use super::{Http, Pattern, Route, Template, Trace};
use crate::base::spelling::{OptionalTime, Range, Time};
use crate::base::units::Share;

/// Keys that share a pattern, a popularity curve and a kind.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Group {
    /// Its name in the results. By default, the words of its pattern.
    pub name: String,
    /// Its part of the traffic, relative to the other groups' weights.
    pub weight: f64,
    /// The keys' names: `$id` stands for 1 to `count`, and braces stay Redis hash tags.
    /// With no `$id` it is one key.
    pub pattern: Pattern,
    /// How many keys there are. Id 1 is the most popular.
    // 1 for a pattern with no `$id`; the distinct keys of a trace.
    pub count: u64,
    /// The exponent of the popularity curve: 0 is uniform.
    pub zipf: f64,
    /// A file of real requests to replay in place of `count` and `zipf`, relative to the scenario:
    /// a MONITOR log, a list of keys or a Twitter cache trace.
    pub trace: Option<Arc<Trace>>,
    /// The size of a value, or `{min, max}`. For `string` keys.
    pub size: Range<ByteSize>,
    /// The share of requests that are writes.
    pub writes: Share,
    /// How long a key lives in Redis. For `string` keys; by default they do not expire.
    #[serde(with = "OptionalTime")]
    pub ttl: Option<Duration>,
    /// Preloaded keys all expire one `ttl` after the start, instead of staggered.
    pub expire_together: bool,
    /// The share of the keys that are in Redis at the start.
    pub preload: Share,
    /// The share of reads that ask for ids that exist nowhere.
    pub absent: Share,
    /// What a key holds, and so what a read and a write are.
    pub kind: Kind,
    /// For `stock`: the units of each key.
    pub units: Option<u64>,
    /// For `stock`: orders that are never paid.
    pub unpaid: Option<Unpaid>,
    /// For `custom`: the commands that create a key, such as `[[HSET, $key, price, 10]]`.
    // Each command has `$key` as its only key, in second place.
    #[schemars(with = "super::shapes::Setup")]
    pub setup: Vec<Vec<String>>,
    /// For `custom`: the command that reads, such as `[HGETALL, $key]`.
    #[schemars(with = "Option<Command>")]
    pub read: Option<Vec<String>>,
    /// For `custom`: the command that writes, such as `[HINCRBY, $key, views, 1]`.
    #[schemars(with = "Option<Command>")]
    pub write: Option<Vec<String>>,
    /// How a `--service` is asked for a key: `/product/$id`, or `{read, write}`.
    pub http: Option<Http>,
    /// What a `--service` finds in a `string` key, with `$id` and `$version` filled in.
    pub value: Option<Template>,
}

impl Default for Group {
    fn default() -> Self {
        Self {
            name: String::new(),
            weight: 1.0,
            pattern: Pattern::after("key:"),
            count: 100_000,
            zipf: 0.99,
            trace: None,
            size: Range::exactly(ByteSize::kib(1)),
            writes: Share::NONE,
            ttl: None,
            expire_together: false,
            preload: Share::ALL,
            absent: Share::NONE,
            kind: Kind::String,
            units: None,
            unpaid: None,
            setup: Vec::new(),
            read: None,
            write: None,
            http: None,
            value: None,
        }
    }
}

impl Group {
    /// The request by which a service reads or writes a key, if it has one.
    pub fn route(&self, write: bool) -> Option<&Route> {
        self.http.as_ref().and_then(|http| if write { &http.write } else { &http.read }.as_ref())
    }

    /// Whether the group draws `name` even if no `hot` entry names it.
    pub(super) fn draws(&self, name: &[u8]) -> bool {
        match (&self.trace, self.pattern.id_in(name)) {
            (Some(trace), Some(id)) => trace.names.iter().any(|traced| **traced == *id),
            _ => self.pattern.numbers(name),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// GET and SET.
    String,
    /// GET and INCR.
    Counter,
    /// GET and a purchase. Needs `units`.
    Stock,
    /// The commands given as `setup`, `read` and `write`.
    Custom,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unpaid {
    /// The share of buyers who never pay.
    pub share: Share,
    /// How long their units are held before they go back on sale.
    #[serde(with = "Time")]
    pub hold: Duration,
}
