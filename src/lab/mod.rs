//! Real servers that hotshard starts, limits, watches and stops.

mod binary;
mod cluster;
mod config;
mod error;
mod node;
mod port;
mod quota;
mod replication;
mod server;
mod wait;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::future::try_join_all;
use redis::aio::MultiplexedConnection;

pub use binary::Binary;
pub use error::Error;

use crate::os::Scratch;
use crate::scenario::{Address, Secret, ServerUrl, Share};
use config::Config;
use node::Node;
use quota::Quota;

/// The servers to start.
#[derive(Clone, Debug)]
pub struct Spec {
    /// One is a standalone server; more are a cluster.
    pub shards: u32,
    /// Per shard.
    pub replicas: u32,
    /// Allow-listed settings, as CONFIG SET takes them.
    pub config: BTreeMap<String, String>,
    /// Whether to replace a silent primary within seconds. Under a CPU quota that can also befall
    /// one that is only busy, so it is for scenarios that need a failover.
    pub failover: bool,
}

/// Running servers, on loopback, behind a random password. Dropping it, or the death of this
/// process, ends them and removes their files.
///
/// Methods that take an address panic if it is not one of [`Lab::addresses`].
#[derive(Debug)]
pub struct Lab {
    // Fields drop in this order: the quota lets go of the nodes before their folder is removed.
    quota: Mutex<Option<Quota>>,
    nodes: Vec<Node>,
    config: Arc<Config>,
    _folder: Scratch,
}

impl Lab {
    /// Returns once every node serves, every replica is in sync and all nodes know each other.
    /// Shard N owns the Nth of equal ranges of slots.
    pub async fn start(binary: &Binary, spec: &Spec) -> Result<Self, Error> {
        let config = Arc::new(Config::new(binary, spec)?);
        let folder = Scratch::new("hotshard-lab-").map_err(Error::io("make a temporary folder"))?;
        let launch = |primary| Node::launch(&config, folder.path(), primary);

        let mut nodes = Vec::new();
        if config.is_cluster() {
            let count = spec.shards * (1 + spec.replicas);
            nodes.extend(try_join_all((0..count).map(|_| launch(None))).await?);
            cluster::form(&nodes, spec.shards as usize).await?;
        } else {
            nodes.push(launch(None).await?);
            let primary = Some(nodes[0].port());
            nodes.extend(try_join_all((0..spec.replicas).map(|_| launch(primary))).await?);
        }
        replication::catch_up(&nodes).await?;
        try_join_all(nodes.iter().map(Node::tune)).await?;
        Ok(Self { quota: Mutex::default(), nodes, config, _folder: folder })
    }

    /// The first primary, with the password that all nodes share.
    pub fn url(&self) -> ServerUrl {
        ServerUrl {
            address: self.nodes[0].address(),
            tls: false,
            username: None,
            password: Some(Secret::new(self.config.password())),
            database: 0,
            lone_word: false,
            env_password: None,
        }
    }

    /// The nodes as they were started: each shard's primary, then each shard's first replica, and
    /// so on.
    pub fn addresses(&self) -> Vec<Address> {
        self.nodes.iter().map(Node::address).collect()
    }

    /// The value that [`Spec::config`] gives a setting, if any.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.config.scenario().find(|&(given, _)| given == name).map(|(_, value)| value)
    }

    /// A new connection to a node, logged in. Its commands wait as long as the node takes.
    pub async fn connect(&self, address: &Address) -> Result<MultiplexedConnection, Error> {
        self.node(address).connect().await
    }

    /// Waits until every replica has all that its primary has now.
    pub async fn await_replicas(&self) -> Result<(), Error> {
        replication::catch_up(&self.nodes).await
    }

    /// Holds each node to `share` of one core from now on, also after it is revived.
    pub fn limit_cpu(&self, share: Share) {
        let mut quota = self.quota.lock().unwrap_or_else(PoisonError::into_inner);
        // The old quota releases the servers as it ends, so it must end first.
        *quota = None;
        *quota = Some(Quota::enforce(share, self.nodes.iter().map(Node::server).collect()));
    }

    /// Ends a node at once, as a crash would.
    pub fn kill(&self, address: &Address) {
        self.node(address).server().kill();
    }

    /// Starts a killed node again, at the same address and with no data.
    pub async fn revive(&self, address: &Address) -> Result<(), Error> {
        self.node(address).revive().await
    }

    /// Stops a node's process. Its connections stay open, and nothing is answered.
    pub fn freeze(&self, address: &Address) {
        self.node(address).server().set_frozen(true);
    }

    pub fn thaw(&self, address: &Address) {
        self.node(address).server().set_frozen(false);
    }

    /// The first node that has died without being killed.
    pub fn crashed(&self) -> Option<Error> {
        self.nodes.iter().find_map(Node::crashed)
    }

    fn node(&self, address: &Address) -> &Node {
        let node = self.nodes.iter().find(|node| node.address() == *address);
        node.unwrap_or_else(|| panic!("{address} is not a node of this lab"))
    }
}
