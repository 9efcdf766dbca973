//! Real servers that hotshard starts, limits, watches and stops.

mod binary;
mod cluster;
mod config;
mod endpoint;
mod error;
mod node;
mod quota;
mod reference;
mod relay;
mod sentinel;
mod server;
mod wait;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use binary::Binary;
pub use config::Spec;
use config::{Config, PRIMARY_NAME, Start};
use endpoint::Endpoint;
pub use error::Error;
use futures_util::future::try_join_all;
use node::LabNode;
use quota::Quota;
pub use quota::QuotaRecord;
use redis::{Cmd, FromRedisValue};

use crate::base::os::Scratch;
use crate::base::units::Share;
use crate::base::{Address, SentinelUrl, ServerUrl};
use crate::client::{Cluster, ReplicaRole, await_replicas};
use crate::scenario::Deployment;

/// Running servers, on loopback, behind a random password. Dropping it, or the death of this
/// process, ends them and removes their files.
///
/// Methods that take an address panic if it is not one of [`Lab::addresses`].
pub struct Lab {
    // Fields drop in this order: the quota lets go of the nodes before their folder is removed.
    quota: Mutex<Option<Quota>>,
    sentinels: Vec<LabNode>,
    endpoint: Option<Endpoint>,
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
        let launch = |primary| LabNode::launch(&config, folder.path(), Start::Server { primary });

        let mut nodes = Vec::new();
        if config.is_cluster() {
            let count = spec.shards * (1 + spec.replicas);
            nodes.extend(try_join_all((0..count).map(|_| launch(None))).await?);
            cluster::form(&nodes, spec.shards as usize).await?;
        } else {
            nodes.push(launch(None).await?);
            let primary = Some(nodes[0].announced_port());
            nodes.extend(try_join_all((0..spec.replicas).map(|_| launch(primary))).await?);
        }
        catch_up(&nodes).await?;
        try_join_all(nodes.iter().map(LabNode::tune)).await?;
        let (mut sentinels, mut endpoint) = (Vec::new(), None);
        match spec.topology {
            Some(Deployment::Sentinel) => {
                sentinels = sentinel::start(&config, folder.path(), &nodes).await?
            }
            Some(Deployment::Endpoint) => endpoint = Some(Endpoint::new(&nodes[0])?),
            Some(Deployment::Cluster) | None => {}
        }
        Ok(Self { quota: Mutex::default(), sentinels, endpoint, nodes, config, _folder: folder })
    }

    /// The Sentinels, or else the first primary, with the password that all nodes share.
    pub fn url(&self) -> ServerUrl {
        let Some((first, others)) = self.sentinels.split_first() else {
            return self.config.url(self.nodes[0].address());
        };
        let others = others.iter().map(LabNode::address).collect();
        let sentinel = Some(SentinelUrl { others, name: PRIMARY_NAME.into() });
        ServerUrl { sentinel, ..self.config.url(first.address()) }
    }

    /// Where real clients reach a node: at the endpoint, at its relay, or at its own address.
    pub fn public_address(&self, address: &Address) -> Address {
        let endpoint = self.endpoint.as_ref().map(|endpoint| endpoint.relay.port());
        Address::loopback(endpoint.unwrap_or(self.node(address).announced_port()))
    }

    /// From the address that each node announces to its own. hotshard goes around the relays.
    pub fn address_map(&self) -> BTreeMap<Address, Address> {
        let pair = |node: &LabNode| (Address::loopback(node.announced_port()), node.address());
        self.nodes.iter().map(pair).collect()
    }

    /// From now on, a connection through a relay crosses the link that `cluster` has to its node.
    pub fn share_links(&self, cluster: &Cluster) {
        self.endpoint.iter().for_each(|endpoint| self.lead_to(endpoint, 0, cluster));
        for known in cluster.nodes() {
            let node = self.node(&known.address);
            node.relay.iter().for_each(|relay| relay.lead_to(node.port(), Some(known.clone())));
        }
    }

    /// Promotes a replica of a shard that is in no cluster: the one at `to`, unless Sentinels choose.
    pub async fn fail_over(
        &self,
        to: &Address,
        is_primary_silent: bool,
        cluster: &Cluster,
    ) -> Result<(), Error> {
        match &self.endpoint {
            Some(it) => self.fail_over_endpoint(it, to, is_primary_silent, cluster).await,
            None => self.fail_over_by_sentinel().await,
        }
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
        self.nodes.iter().chain(&self.sentinels).find_map(LabNode::crashed)
    }

    fn quota(&self) -> MutexGuard<'_, Option<Quota>> {
        self.quota.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn node(&self, address: &Address) -> &LabNode {
        &self.nodes[self.index_of(address)]
    }

    fn index_of(&self, address: &Address) -> usize {
        let index = self.nodes.iter().position(|node| node.address() == *address);
        index.unwrap_or_else(|| panic!("{address} is not a node of this lab"))
    }
}

/// Waits until each live replica of a live primary has all that the primary has now.
async fn catch_up(nodes: &[LabNode]) -> Result<(), Error> {
    let alive: Vec<_> = nodes.iter().filter(|node| !node.server().is_killed()).collect();
    let roles = try_join_all(alive.iter().map(|node| node.explain(node.admin.role()))).await?;
    for primary in &alive {
        let follows = |role: &Option<ReplicaRole>| {
            role.as_ref().is_some_and(|it| it.primary_port == primary.announced_port())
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
