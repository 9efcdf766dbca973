//! Finds out what is behind a URL: a standalone server, a cluster, Sentinels or a proxy.

use std::sync::{Arc, RwLock};

use super::{Cluster, Hidden, ReplicaUse};
use crate::client::proxy::is_proxy;
use crate::client::sentinel::Sentinels;
use crate::client::{Connector, Error, Node};
use crate::scenario::Limits;

impl Cluster {
    /// Learns the topology from the node in the URL, and connects to no other.
    pub async fn discover(
        connector: Connector,
        limits: Limits,
        replicas: ReplicaUse,
    ) -> Result<Self, Error> {
        let connector = Arc::new(connector);
        let seed = Node::new(connector.clone(), connector.seed().clone(), limits);
        let (nodes, topology, refresh_requested, unchanged_at) = Default::default();
        let mut cluster = Self {
            connector,
            limits,
            nodes,
            topology,
            refresh_requested,
            unchanged_at,
            hidden: None,
            replicas,
            sentinels: None,
            has_endpoint: false,
        };
        if cluster.connector.url().sentinel.is_some() {
            let sentinels = Sentinels::find(&cluster.connector).await?;
            return cluster.under(sentinels).await;
        }
        let slots = cluster.read_slots(&seed).await;
        if slots.as_ref().is_err_and(Error::may_be_sentinel) {
            match Sentinels::find(&cluster.connector).await {
                Ok(sentinels) => return cluster.under(sentinels).await,
                Err(error @ Error::WhichPrimary { .. }) => return Err(error),
                Err(_) => {}
            }
        }
        match slots {
            Ok(true) => return Ok(cluster),
            Ok(false) => {}
            Err(Error::Refused { reason, .. }) if reason.contains("cluster support disabled") => {}
            Err(error) if error.is_unsupported() => cluster.hidden = Some(Hidden::ClusterRefused),
            Err(error) => return Err(error),
        }
        let mut members = vec![seed.address.clone()];
        if replicas != ReplicaUse::None {
            let online = seed.replicas().await?.into_iter().filter(|replica| replica.is_online);
            members.extend(online.map(|replica| replica.address));
        }
        cluster.serve_from(&members);
        Ok(cluster)
    }

    async fn under(mut self, sentinels: Sentinels) -> Result<Self, Error> {
        let replicas = self.replicas != ReplicaUse::None;
        self.serve_from(&sentinels.members(&sentinels.nodes[0], replicas).await?);
        self.sentinels = Some(sentinels);
        Ok(self)
    }

    /// From now on the apps know one address. A user's own server is reached at no other, while
    /// the nodes behind the lab's endpoint stay known, for its faults.
    pub fn use_endpoint(&mut self, is_lab: bool) {
        self.has_endpoint = true;
        if !is_lab {
            self.sentinels = None;
            self.keep_to_seed();
        }
    }

    fn keep_to_seed(&mut self) {
        self.nodes = RwLock::default();
        self.serve_from(&[self.connector.seed().clone()]);
    }

    /// Sends everything to the address in the URL, if the announced nodes would be a way around it.
    /// `names` are keys that do not exist, and that this user may read.
    pub async fn stay_behind_proxy(
        &mut self,
        names: impl Iterator<Item = Vec<u8>>,
    ) -> Result<(), Error> {
        let seed = self.connector.seed().clone();
        let nodes = self.nodes();
        if self.sentinels.is_some() || nodes.iter().any(|node| node.address == seed) {
            return Ok(());
        }
        let asked = Node::new(self.connector.clone(), seed, self.limits);
        if is_proxy(&asked, &self.topology(), names).await? {
            self.hidden = Some(Hidden::BehindProxy);
        } else if nodes.len() > 1 {
            return Ok(());
        }
        self.keep_to_seed();
        Ok(())
    }

    /// Moves on from a standalone server that has become a replica, to the primary that it names.
    pub async fn follow_demotion(&self) -> Result<(), Error> {
        if self.topology().is_cluster() || self.sentinels.is_some() || self.has_endpoint {
            return Ok(());
        }
        let demoted = self.node(self.topology().shards[0].primary);
        demoted.hang_up();
        let info = demoted.info("replication").await?;
        if let Some((host, port)) = info.get::<String>("master_host").zip(info.get("master_port")) {
            self.serve_from(&[self.connector.resolve(&demoted.address, &host, port)]);
        }
        Ok(())
    }

    /// The replicas of a standalone server that are not among [`Self::nodes`], as far as its INFO
    /// tells. They take no load, but they store every write.
    pub async fn unlisted_replicas(&self) -> Vec<Node> {
        if self.topology().is_cluster() || self.has_endpoint {
            return Vec::new();
        }
        let primary = self.node(self.topology().shards[0].primary);
        let replicas = primary.replicas().await.unwrap_or_default().into_iter();
        let unlisted =
            replicas.map(|it| it.address).filter(|address| self.id_of(address).is_none());
        unlisted.map(|address| Node::new(self.connector.clone(), address, self.limits)).collect()
    }
}
