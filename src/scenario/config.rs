//! The server settings that a scenario may change.
//!
//! A scenario is passed around, so none of these can run code, open a port or write a file, and a
//! value is only ever a number or a word from this table.

use Takes::{Bytes, Number, OneOf, Switch};
use bytesize::ByteSize;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde_json::{Map, json};

use super::error::Problem;
use super::load::{parse_switch, parse_whole};
use crate::base::spelling::{Size, Word};
use crate::base::text::suggest;

enum Takes {
    Switch,
    Number,
    Bytes,
    OneOf(&'static [&'static str]),
}

const POLICIES: &[&str] = &[
    "noeviction",
    "allkeys-lru",
    "allkeys-lfu",
    "allkeys-random",
    "volatile-lru",
    "volatile-lfu",
    "volatile-random",
    "volatile-ttl",
];

const ALLOWED: &[(&str, Takes)] = &[
    ("active-expire-effort", Number),
    ("activerehashing", Switch),
    ("cluster-allow-reads-when-down", Switch),
    ("cluster-node-timeout", Number),
    ("cluster-replica-no-failover", Switch),
    ("cluster-replica-validity-factor", Number),
    ("cluster-require-full-coverage", Switch),
    ("down-after-milliseconds", Number),
    ("dynamic-hz", Switch),
    ("failover-timeout", Number),
    ("hash-max-listpack-entries", Number),
    ("hash-max-listpack-value", Bytes),
    ("hz", Number),
    ("io-threads", Number),
    ("io-threads-do-reads", Switch),
    ("lazyfree-lazy-eviction", Switch),
    ("lazyfree-lazy-expire", Switch),
    ("lazyfree-lazy-server-del", Switch),
    ("lazyfree-lazy-user-del", Switch),
    ("lazyfree-lazy-user-flush", Switch),
    ("lfu-decay-time", Number),
    ("lfu-log-factor", Number),
    ("list-compress-depth", Number),
    ("maxclients", Number),
    ("maxmemory", Bytes),
    ("maxmemory-clients", Bytes),
    ("maxmemory-eviction-tenacity", Number),
    ("maxmemory-policy", OneOf(POLICIES)),
    ("maxmemory-samples", Number),
    ("min-replicas-max-lag", Number),
    ("min-replicas-to-write", Number),
    ("repl-backlog-size", Bytes),
    ("repl-disable-tcp-nodelay", Switch),
    ("replica-lazy-flush", Switch),
    ("replica-serve-stale-data", Switch),
    ("set-max-intset-entries", Number),
    ("tcp-backlog", Number),
    ("tcp-keepalive", Number),
    ("timeout", Number),
    ("tracking-table-max-keys", Number),
    ("zset-max-listpack-entries", Number),
    ("zset-max-listpack-value", Bytes),
];

/// `value` as the server wants it.
pub(super) fn for_server(name: &str, value: &str) -> Result<String, String> {
    let Some((_, takes)) = ALLOWED.iter().find(|(allowed, _)| *allowed == name) else {
        let names: Vec<_> = ALLOWED.iter().map(|(name, _)| name).collect();
        return Err(format!(
            "a scenario may change only tuning settings; {}",
            suggest(name, &names)
        ));
    };
    match takes {
        Switch => parse_switch(value).map(|on| if on { "yes" } else { "no" }.to_owned()),
        Number => parse_whole(value).map(|number| number.to_string()),
        Bytes => ByteSize::parse(value).map(|size| size.as_u64().to_string()),
        OneOf(words) if words.contains(&value) => Ok(value.to_owned()),
        OneOf(words) => Err(Problem::unknown_variant(value, words).message),
    }
}

pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    let mut describe = |takes: &Takes| match takes {
        Switch => json!({"enum": [true, false, "yes", "no"]}),
        Number => json!({"type": "integer", "minimum": 0}),
        Bytes => generator.subschema_for::<Size>().to_value(),
        OneOf(words) => json!({"enum": words}),
    };
    let properties: Map<_, _> =
        ALLOWED.iter().map(|(name, takes)| ((*name).to_owned(), describe(takes))).collect();
    json_schema!({"type": "object", "properties": properties, "additionalProperties": false})
}
