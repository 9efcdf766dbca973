//! The `faults` section.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::{JsonSchema, Schema, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::Share;
use super::error::{quote, suggest};
use super::spelling::{OptionalTime, Size, Time, Word, spelled_as_word};

spelled_as_word!(NodeRef);

/// Something that goes wrong during each trial.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(transform = super::schema::close_each_choice)]
pub struct Fault {
    /// When, from the start of the first phase.
    #[serde(with = "Time")]
    pub at: Duration,
    /// Undo it after this long. By default it stays.
    #[serde(rename = "for", default, with = "OptionalTime")]
    pub lasts: Option<Duration>,
    #[serde(flatten)]
    pub action: Action,
}

/// `Display` gives the label for charts, such as `kill hot-primary`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[schemars(description = "")]
pub enum Action {
    /// Kill a lab server. It comes back empty.
    Kill(NodeRef),
    /// Stop a lab server without closing its connections.
    Freeze(NodeRef),
    /// Promote a replica of this shard.
    Failover(NodeRef),
    /// Hold back the writes that this shard's replicas apply.
    ReplicationLag(NodeRef),
    /// Move the hot key's slot to another shard.
    #[serde(with = "HotSlot")]
    MigrateSlot,
    /// Empty a lab server.
    Flush(NodeRef),
    /// Lower a lab server's memory limit.
    MaxMemory {
        /// The server.
        node: NodeRef,
        /// Its new `maxmemory`.
        #[serde(with = "Size")]
        size: ByteSize,
    },
    /// Delete a big collection on a lab server.
    DeleteBigKey {
        /// The server.
        node: NodeRef,
        /// The collection's elements.
        #[serde(default = "a_million")]
        elements: u64,
        /// The command that deletes it.
        #[serde(default)]
        with: Deletion,
    },
    /// Slow the link to a node.
    Delay {
        /// The node.
        node: NodeRef,
        /// The time added to each round trip.
        #[serde(with = "Time")]
        by: Duration,
        /// How much that time varies.
        #[serde(default, with = "Time")]
        jitter: Duration,
    },
    /// Cut the link to a node.
    Partition(NodeRef),
    /// Make keys expire at once.
    Expire(Expiring),
    /// Multiply the origin's query time by this factor.
    SlowOrigin(f64),
    /// Lose this share of the writes that fill the cache.
    DropFills(Share),
    /// Restart this share of the apps.
    RestartApps(Share),
}

fn a_million() -> u64 {
    1_000_000
}

impl Action {
    /// As the scenario writes it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Kill(_) => "kill",
            Self::Freeze(_) => "freeze",
            Self::Failover(_) => "failover",
            Self::ReplicationLag(_) => "replication_lag",
            Self::MigrateSlot => "migrate_slot",
            Self::Flush(_) => "flush",
            Self::MaxMemory { .. } => "max_memory",
            Self::DeleteBigKey { .. } => "delete_big_key",
            Self::Delay { .. } => "delay",
            Self::Partition(_) => "partition",
            Self::Expire(_) => "expire",
            Self::SlowOrigin(_) => "slow_origin",
            Self::DropFills(_) => "drop_fills",
            Self::RestartApps(_) => "restart_apps",
        }
    }

    /// The node that it names, if any.
    pub fn node(&self) -> Option<NodeRef> {
        match *self {
            Self::Kill(node)
            | Self::Freeze(node)
            | Self::Failover(node)
            | Self::ReplicationLag(node)
            | Self::Flush(node)
            | Self::Partition(node)
            | Self::MaxMemory { node, .. }
            | Self::DeleteBigKey { node, .. }
            | Self::Delay { node, .. } => Some(node),
            _ => None,
        }
    }

    pub fn acts_on_link(&self) -> bool {
        matches!(self, Self::Delay { .. } | Self::Partition(_))
    }

    pub fn acts_on_server(&self) -> bool {
        *self == Self::MigrateSlot || self.node().is_some() && !self.acts_on_link()
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.name())?;
        if let Some(node) = self.node() {
            write!(f, "{node}")?;
        }
        match self {
            Self::MigrateSlot => f.write_str("hot"),
            Self::MaxMemory { size, .. } => write!(f, " to {size}"),
            Self::DeleteBigKey { with, .. } => f.write_str(" with ").and(with.serialize(f)),
            Self::Delay { by, .. } => write!(f, " by {by:?}"),
            Self::Expire(keys) => keys.serialize(f),
            Self::SlowOrigin(factor) => write!(f, "{factor}x"),
            Self::DropFills(share) | Self::RestartApps(share) => write!(f, "{share}"),
            _ => Ok(()),
        }
    }
}

/// By hand, because serde's `flatten` would lose the place of an error and accept unknown names.
impl<'de> Deserialize<'de> for Fault {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FaultVisitor)
    }
}

struct FaultVisitor;

impl<'de> Visitor<'de> for FaultVisitor {
    type Value = Fault;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a fault")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fault, A::Error> {
        #[derive(Deserialize)]
        struct Span(#[serde(with = "Time")] Duration);

        let (mut at, mut lasts, mut actions) = (None, None, Vec::new());
        while let Some(name) = map.next_key::<String>()? {
            match name.as_str() {
                "at" => at = Some(map.next_value::<Span>()?.0),
                "for" => lasts = Some(map.next_value::<Span>()?.0),
                _ => actions.push(Action::deserialize(MapAccessDeserializer::new(Entry {
                    name: &name,
                    map: &mut map,
                }))?),
            }
        }
        let at = at.ok_or_else(|| de::Error::missing_field("at"))?;
        match <[Action; 1]>::try_from(actions) {
            Ok([action]) => Ok(Fault { at, lasts, action }),
            Err(_) => Err(de::Error::custom(
                "an entry takes exactly one fault, as in `{at: 4s, kill: hot-primary}`",
            )),
        }
    }
}

/// The entry of `map` whose name has just been read.
struct Entry<'a, A> {
    name: &'a str,
    map: &'a mut A,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Entry<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error>
    where
        K: DeserializeSeed<'de>,
    {
        seed.deserialize(self.name.into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum HotSlot {
    /// The slot of the hot key.
    Hot,
}

impl HotSlot {
    fn serialize<S: Serializer>(serializer: S) -> Result<S::Ok, S::Error> {
        Serialize::serialize(&Self::Hot, serializer)
    }

    fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
        <Self as Deserialize>::deserialize(deserializer).map(drop)
    }
}

/// `Shard` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeRef {
    HotPrimary,
    HotReplica,
    Shard(u32),
    All,
}

impl fmt::Display for NodeRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HotPrimary => f.write_str("hot-primary"),
            Self::HotReplica => f.write_str("hot-replica"),
            Self::Shard(number) => write!(f, "shard-{number}"),
            Self::All => f.write_str("all"),
        }
    }
}

impl Word for NodeRef {
    const NAME: &str = "Node";

    fn parse(text: &str) -> Result<Self, String> {
        match (text, text.strip_prefix("shard-").map(str::parse)) {
            ("hot-primary", _) => Ok(Self::HotPrimary),
            ("hot-replica", _) => Ok(Self::HotReplica),
            ("all", _) => Ok(Self::All),
            (_, Some(Ok(0))) => Err("shards count from 1; write `shard-1`".to_owned()),
            (_, Some(Ok(number))) => Ok(Self::Shard(number)),
            _ => {
                let nodes = ["hot-primary", "hot-replica", "shard-N", "all"];
                Err(format!("{} is not a node; {}", quote(text), suggest(text, &nodes)))
            }
        }
    }

    fn write(&self) -> Value {
        self.to_string().into()
    }

    fn schema() -> Schema {
        json_schema!({"anyOf": [
            {"enum": ["hot-primary", "hot-replica", "all"]},
            {"type": "string", "pattern": "^shard-[1-9][0-9]*$"},
        ]})
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Deletion {
    /// Frees the memory before it answers anyone.
    #[default]
    Del,
    /// Frees the memory in the background.
    Unlink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Expiring {
    /// The hot keys.
    Hot,
    /// All of the scenario's keys.
    All,
}
