//! The `redis` section.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::config;
use crate::base::spelling::OptionalSize;
use crate::base::units::Share;
use crate::base::{Address, ServerUrl};

/// The names in `config` that are for the lab's Sentinels, and not for its servers.
pub const SENTINEL_SETTINGS: [&str; 2] = [DOWN_AFTER, "failover-timeout"];
/// An endpoint, too, waits this long for a silent primary.
pub const DOWN_AFTER: &str = "down-after-milliseconds";

/// The servers: a lab that hotshard starts, or your own at `url`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Redis {
    /// The lab's primaries: 1 is a standalone server, more is a Redis Cluster.
    pub shards: u32,
    /// The lab's replicas, per shard.
    pub replicas: u32,
    /// How clients find the primaries. By default, several shards are a cluster.
    pub topology: Option<Deployment>,
    /// What each node may use per second.
    pub limits: Limits,
    /// Tuning settings for the lab's servers, such as `maxmemory-policy`.
    // The values are as CONFIG SET wants them.
    #[schemars(schema_with = "config::schema")]
    pub config: BTreeMap<String, String>,
    /// `1x`, in requests per second. By default it is measured on a node of the lab.
    pub capacity: Option<f64>,
    /// Your own server, or any node of your cluster, instead of the lab.
    pub url: Option<ServerUrl>,
    /// Goes before every key on your own server. By default it is unique to the run.
    pub prefix: Option<String>,
    /// Read the keys that are on your own server, with no prefix; load and write nothing.
    pub read_only: bool,
    /// What hotshard may add to each node of your own server. Needed where the server does not
    /// tell its free memory.
    #[serde(with = "OptionalSize")]
    pub spare_memory: Option<ByteSize>,
    /// Certificates for a `rediss://` URL.
    pub tls: Tls,
    /// From the address that a node announces to the one that reaches it.
    pub address_map: BTreeMap<Address, Address>,
}

impl Default for Redis {
    fn default() -> Self {
        Self {
            shards: 1,
            replicas: 0,
            topology: None,
            limits: Limits::default(),
            config: BTreeMap::new(),
            capacity: None,
            url: None,
            prefix: None,
            read_only: false,
            spare_memory: None,
            tls: Tls::default(),
            address_map: BTreeMap::new(),
        }
    }
}

impl Redis {
    /// Whether the lab is one shard whose replicas can take the primary's place.
    pub fn has_standby(&self) -> bool {
        self.url.is_none() && self.topology.is_some_and(|it| it != Deployment::Cluster)
    }

    /// The topology that the scenario says, or that follows from it. `None` is a standalone server.
    pub fn deployment(&self) -> Option<Deployment> {
        let has_sentinels = self.url.as_ref().is_some_and(|url| url.sentinel.is_some());
        let by_url = has_sentinels.then_some(Deployment::Sentinel);
        by_url.or(self.topology).or((self.shards > 1).then_some(Deployment::Cluster))
    }

    /// Resets the settings that only the lab has, and names those that were in use. The topology
    /// stays where it has chosen the defaults of a client library.
    pub(super) fn drop_lab(&mut self, has_client: bool) -> Vec<&'static str> {
        if has_client {
            self.topology = self.deployment();
        }
        let is_labs = |topology: &mut _| !has_client && *topology != Deployment::Endpoint;
        let in_use = [
            ("redis.shards", std::mem::replace(&mut self.shards, 1) != 1),
            ("redis.replicas", std::mem::take(&mut self.replicas) != 0),
            ("redis.topology", self.topology.take_if(is_labs).is_some()),
            ("redis.limits.cpu", self.limits.cpu.take().is_some()),
            ("redis.config", !std::mem::take(&mut self.config).is_empty()),
        ];
        in_use.into_iter().filter_map(|(path, used)| used.then_some(path)).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Deployment {
    /// Redis Cluster.
    Cluster,
    /// One shard, its replicas and three Sentinels.
    Sentinel,
    /// One address that leads new connections to the primary of the moment.
    Endpoint,
}

/// Per node and second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The share of one core that a lab server may use: a real quota on the real process.
    pub cpu: Option<Share>,
    /// Commands per second, enforced in the link to the node.
    pub ops: Option<f64>,
    /// Bytes per second, enforced in the link to the node.
    #[serde(with = "OptionalSize")]
    pub bandwidth: Option<ByteSize>,
}

/// The files are PEM, in the scenario's folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tls {
    /// The authority that signed the server's certificate. By default, the system's roots.
    pub ca: Option<PathBuf>,
    /// The client's certificate.
    pub cert: Option<PathBuf>,
    /// The private key of `cert`.
    pub key: Option<PathBuf>,
    /// The name that the certificate of every node must bear. By default, the node's own host.
    pub server_name: Option<String>,
}

impl Limits {
    /// The commands that a new connection counts as against `ops`, before its login. `make bench`
    /// measures it, as a server's CPU time for a connection over that for a GET.
    pub const fn connection_cost(tls: bool) -> u32 {
        if tls { 100 } else { 4 }
    }
}
