//! Real servers that hotshard starts, limits, watches and stops.

mod binary;
mod cluster;
mod config;
mod error;
mod node;
mod port;
mod quota;
mod reference;
mod server;
mod wait;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use binary::Binary;
use config::Config;
pub use config::Spec;
pub use error::Error;
use futures_util::future::try_join_all;
use node::LabNode;
use quota::Quota;
pub use quota::QuotaRecord;
use redis::{Cmd, FromRedisValue};

use crate::base::os::Scratch;
use crate::base::units::Share;
use crate::base::{Address, ServerUrl};
use crate::client::{ReplicaRole, await_replicas};

/// Running servers, on loopback, behind a random password. Dropping it, or the death of this
/// process, ends them and removes their files.
///
/// Methods that take an address panic if it is not one of [`Lab::addresses`].
pub struct Lab {
    // Fields drop in this order: the quota lets go of the nodes before their folder is removed.
    quota: Mutex<Option<Quota>>,
    nodes: Vec<LabNode>,
    config: Arc<Config>,
    _folder: Scratch,
}

impl Lab {
    /// Returns once every node serves, every replica is in sync and all nodes know each other.
    /// Shard N owns the Nth of equal ranges of slots.
    pub async fn start(binary: &Binary, spec: &Spec) -> Result<Self, Error> {
        let config = Arc::new(Config::new(binary, spec)?);
        let folder = Scratch::new("hotshard-lab-").map_err(Error::io("make a temporary folder"))?;
        let launch = |primary| LabNode::launch(&config, folder.path(), primary);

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
        catch_up(&nodes).await?;
        try_join_all(nodes.iter().map(LabNode::tune)).await?;
        Ok(Self { quota: Mutex::default(), nodes, config, _folder: folder })
    }

    /// The first primary, with the password that all nodes share.
    pub fn url(&self) -> ServerUrl {
        self.config.url(self.nodes[0].address())
    }

    /// The nodes as they were started: each shard's primary, then each shard's first replica, and
    /// so on.
    pub fn addresses(&self) -> Vec<Address> {
        self.nodes.iter().map(LabNode::address).collect()
    }

    /// The value that [`Spec::config`] gives a setting, if any.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.config.scenario().find(|&(given, _)| given == name).map(|(_, value)| value)
    }

    /// What bears on the servers' behaviour and is not left to their defaults: [`Spec::config`],
    /// and what the lab itself sets in a cluster.
    pub fn settings(&self) -> BTreeMap<String, String> {
        self.config.stated().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    /// Runs one command on a node, and waits as long as it takes.
    pub async fn ask<T: FromRedisValue>(
        &self,
        address: &Address,
        command: &Cmd,
    ) -> Result<T, Error> {
        self.node(address).ask(command).await
    }

    /// Waits until every replica has all that its primary has now.
    pub async fn await_replicas(&self) -> Result<(), Error> {
        catch_up(&self.nodes).await
    }

    /// Holds each node to `share` of one core from now on, also after it is revived. That is a core
    /// of the speed at which an earlier [`QuotaRecord::reference`] was `baseline`, if one is given.
    pub fn limit_cpu(&self, share: Share, baseline: Option<Duration>) -> Result<(), Error> {
        let mut quota = self.quota();
        // The old quota releases the servers as it ends, so it must end first.
        *quota = None;
        let servers = self.nodes.iter().map(LabNode::server).collect();
        *quota =
            Some(Quota::enforce(share, baseline, servers).map_err(Error::io("limit the CPU"))?);
        Ok(())
    }

    pub fn quota_record(&self) -> Option<QuotaRecord> {
        self.quota().as_ref().map(Quota::record)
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
        self.nodes.iter().find_map(LabNode::crashed)
    }

    fn quota(&self) -> MutexGuard<'_, Option<Quota>> {
        self.quota.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn node(&self, address: &Address) -> &LabNode {
        let node = self.nodes.iter().find(|node| node.address() == *address);
        node.unwrap_or_else(|| panic!("{address} is not a node of this lab"))
    }
}

/// Waits until each live replica of a live primary has all that the primary has now.
async fn catch_up(nodes: &[LabNode]) -> Result<(), Error> {
    let alive: Vec<_> = nodes.iter().filter(|node| !node.server().is_killed()).collect();
    let roles = try_join_all(alive.iter().map(|node| node.explain(node.admin.role()))).await?;
    for primary in &alive {
        let follows = |role: &Option<ReplicaRole>| {
            role.as_ref().is_some_and(|it| it.primary_port == primary.port())
        };
        let replicas = alive.iter().zip(&roles).filter(|(_, role)| follows(role));
        let replicas: Vec<_> = replicas.map(|(node, _)| &node.admin).collect();
        if !replicas.is_empty() {
            let caught_up = primary.explain(await_replicas(&primary.admin, &replicas));
            wait::within_limit("a replica to catch up", caught_up).await?;
        }
    }
    Ok(())
}
