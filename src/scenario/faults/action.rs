//! Each fault: its settings, what it needs, and its label.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::IntoStaticStr;

use super::node::NodeRef;
use crate::base::spelling::{Size, Time};
use crate::base::units::Share;

/// `Display` gives the label for charts, such as `kill hot-primary`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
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

/// All that the rest of the program must know of a fault.
#[derive(Clone, Copy, Debug)]
pub struct FaultNeeds {
    pub acts_on: ActsOn,
    pub origin: bool,
    pub cluster: bool,
    /// Whether `for` can undo it.
    pub has_undo: bool,
    /// Whether a server loses all its keys.
    pub empties: bool,
    pub promotion: Promotion,
    /// Whether it makes apps open their connections anew.
    pub reconnects: bool,
    /// The members of a set that it has loaded on each of its shards.
    pub set_members: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActsOn {
    /// Only ever the lab's.
    Servers(NodeRef, Members),
    Links(NodeRef),
    /// hotshard's own cached values, which it expires.
    Values(Expiring),
    Origin,
    Apps,
}

/// Which nodes of the named shards a fault takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Members {
    /// The primary of one shard, or every node of `all`.
    Any,
    Primary,
    FirstReplica,
    Replicas,
}

/// Whether a fault puts a replica in its primary's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promotion {
    Never,
    AfterNodeTimeout,
    AtOnce,
}

impl Action {
    /// As the scenario writes it.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub fn needs(&self) -> FaultNeeds {
        let plain = |acts_on| FaultNeeds {
            acts_on,
            origin: acts_on == ActsOn::Origin,
            cluster: false,
            has_undo: true,
            empties: false,
            promotion: Promotion::Never,
            reconnects: false,
            set_members: 0,
        };
        let on = |node, members| plain(ActsOn::Servers(node, members));
        match *self {
            Self::Kill(node) => FaultNeeds {
                empties: true,
                promotion: Promotion::AfterNodeTimeout,
                ..on(node, Members::Any)
            },
            Self::Freeze(node) => {
                FaultNeeds { promotion: Promotion::AfterNodeTimeout, ..on(node, Members::Any) }
            }
            Self::Failover(node) => {
                FaultNeeds { promotion: Promotion::AtOnce, ..on(node, Members::FirstReplica) }
            }
            Self::ReplicationLag(node) => on(node, Members::Replicas),
            Self::MigrateSlot => {
                FaultNeeds { cluster: true, ..on(NodeRef::HotPrimary, Members::Primary) }
            }
            Self::Flush(node) => FaultNeeds {
                origin: true,
                has_undo: false,
                empties: true,
                ..on(node, Members::Primary)
            },
            Self::MaxMemory { node, .. } => on(node, Members::Any),
            Self::DeleteBigKey { node, elements, .. } => {
                FaultNeeds { has_undo: false, set_members: elements, ..on(node, Members::Primary) }
            }
            Self::Delay { node, .. } => plain(ActsOn::Links(node)),
            Self::Partition(node) => plain(ActsOn::Links(node)),
            Self::Expire(keys) => {
                FaultNeeds { origin: true, has_undo: false, ..plain(ActsOn::Values(keys)) }
            }
            Self::SlowOrigin(_) | Self::DropFills(_) => plain(ActsOn::Origin),
            Self::RestartApps(_) => {
                FaultNeeds { has_undo: false, reconnects: true, ..plain(ActsOn::Apps) }
            }
        }
    }
}

impl ActsOn {
    pub fn nodes(self) -> Option<(NodeRef, Members)> {
        match self {
            Self::Servers(node, members) => Some((node, members)),
            Self::Links(node) => Some((node, Members::Any)),
            Self::Values(_) | Self::Origin | Self::Apps => None,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.name())?;
        match self {
            Self::Kill(node)
            | Self::Freeze(node)
            | Self::Failover(node)
            | Self::ReplicationLag(node)
            | Self::Flush(node)
            | Self::Partition(node) => write!(f, "{node}"),
            Self::MigrateSlot => f.write_str("hot"),
            Self::MaxMemory { node, size } => write!(f, "{node} to {size}"),
            Self::DeleteBigKey { node, with, .. } => {
                write!(f, "{node} with ").and(with.serialize(f))
            }
            Self::Delay { node, by, .. } => write!(f, "{node} by {by:?}"),
            Self::Expire(keys) => keys.serialize(f),
            Self::SlowOrigin(factor) => write!(f, "{factor}x"),
            Self::DropFills(share) | Self::RestartApps(share) => write!(f, "{share}"),
        }
    }
}

fn a_million() -> u64 {
    1_000_000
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
