//! The servers of a trial, shared by all workers. A standalone server is a cluster of one shard.

mod discover;

use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use redis::{Value, cmd};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::sentinel::Sentinels;
use super::topology::{SlotRange, UNKNOWN_HOST};
use super::{Connector, Error, Node, NodeId, Shard, Topology};
use crate::base::Address;
use crate::base::runtime::CachedInstant;
use crate::scenario::Limits;
use crate::workload::keyspace::{Slot, SlotMap};

/// The slot map is read again at least this often, and never sooner than `MIN_REFRESH`.
const MAX_REFRESH: Duration = Duration::from_secs(1);
const MIN_REFRESH: Duration = Duration::from_millis(100);
const REFRESH_TIMEOUT: Duration = Duration::from_millis(250);

pub struct Cluster {
    connector: Arc<Connector>,
    limits: Limits,
    /// Only ever added to.
    nodes: RwLock<Vec<Arc<Node>>>,
    topology: watch::Sender<Arc<Topology>>,
    refresh_requested: Notify,
    /// When the topology was last read and found as it had been.
    unchanged_at: Mutex<CachedInstant>,
    hidden: Option<Hidden>,
    replicas: ReplicaUse,
    sentinels: Option<Sentinels>,
    /// Whether the apps know one address, which leads a new connection to the present primary.
    has_endpoint: bool,
}

/// A cluster always announces its replicas. A standalone server is asked only if they have a use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplicaUse {
    None,
    /// They take no load, but faults and the report name them.
    Listed,
    Reads,
}

/// Why the address in the URL was taken for a standalone server, though it may not be one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    ClusterRefused,
    /// It announces the nodes of a cluster, but serves their keys itself.
    BehindProxy,
}

impl Cluster {
    pub fn connector(&self) -> &Connector {
        &self.connector
    }

    pub fn hidden(&self) -> Option<Hidden> {
        self.hidden
    }

    pub fn topology(&self) -> Arc<Topology> {
        self.topology.borrow().clone()
    }

    pub fn watch_topology(&self) -> watch::Receiver<Arc<Topology>> {
        self.topology.subscribe()
    }

    /// The latest change came after this.
    pub(super) fn unchanged_at(&self) -> CachedInstant {
        *self.unchanged_at.lock().expect("it is only copied")
    }

    pub fn nodes(&self) -> Vec<Arc<Node>> {
        self.nodes.read().expect("nothing panics while it adds a node").clone()
    }

    pub fn node(&self, id: NodeId) -> Arc<Node> {
        self.nodes.read().expect("nothing panics while it adds a node")[id].clone()
    }

    pub fn reads_replicas(&self) -> bool {
        self.replicas == ReplicaUse::Reads
    }

    pub(super) fn has_endpoint(&self) -> bool {
        self.has_endpoint
    }

    /// The addresses of the Sentinels, and their name for the primary.
    pub fn sentinels(&self) -> Option<(Vec<Address>, &str)> {
        let Sentinels { nodes, name } = self.sentinels.as_ref()?;
        Some((nodes.iter().map(|node| node.address.clone()).collect(), name))
    }

    /// Whether the apps' connections must send READONLY.
    pub fn needs_readonly(&self) -> bool {
        self.reads_replicas() && self.topology().is_cluster()
    }

    /// Whether `node` takes load from the start.
    pub fn is_in_use(&self, node: &Node) -> bool {
        node.was_primary || self.reads_replicas()
    }

    pub fn nodes_in_use(&self) -> Vec<Arc<Node>> {
        self.nodes().into_iter().filter(|node| self.is_in_use(node)).collect()
    }

    /// The present primaries, by shard.
    pub fn primaries(&self) -> Vec<Arc<Node>> {
        self.topology().shards.iter().map(|shard| self.node(shard.primary)).collect()
    }

    /// The primary that owns the key called `name`.
    pub fn owner(&self, name: &[u8]) -> Arc<Node> {
        let topology = self.topology();
        self.node(topology.shards[topology.shard_of(Slot::of(name))].primary)
    }

    /// Asks [`Self::follow`] to read the slot map early.
    pub fn request_refresh(&self) {
        self.refresh_requested.notify_one();
    }

    /// The node that a redirect from `source` names, such as `MOVED 3999 127.0.0.1:6381`.
    pub(super) fn redirect_target(&self, source: &Node, error: &[u8]) -> Option<NodeId> {
        let (host, port) = str::from_utf8(error).ok()?.split(' ').nth(2)?.rsplit_once(':')?;
        if host == UNKNOWN_HOST || self.has_endpoint || self.hidden == Some(Hidden::BehindProxy) {
            return None;
        }
        let address = self.connector.resolve(&source.address, host, port.parse().ok()?);
        // Nothing says which shard a node that is new to us belongs to, so it gets one of its own.
        Some(self.register(&address, self.topology().shards.len(), true))
    }

    /// Keeps the topology up to date, for as long as it is polled. `period` is that of the apps'
    /// own timers, which it keeps up with.
    pub async fn follow(&self, period: Option<Duration>) -> ! {
        let pause =
            period.map_or(MAX_REFRESH, |it| it.saturating_sub(MIN_REFRESH).min(MAX_REFRESH));
        // One node's view never goes back in time, so the source changes only when it must.
        let mut source = 0;
        while self.topology().is_cluster() || self.sentinels.is_some() {
            sleep(MIN_REFRESH).await;
            let _ = timeout(pause, self.refresh_requested.notified()).await;
            let sources = self.sentinels.as_ref().map_or(self.nodes().len(), |it| it.nodes.len());
            for _ in 0..sources {
                match timeout(REFRESH_TIMEOUT, self.refresh_from(source)).await {
                    Ok(Ok(true)) => break,
                    _ => source = (source + 1) % sources,
                }
            }
        }
        std::future::pending().await
    }

    /// Takes on the view of the Sentinel, or else the node, with this number.
    async fn refresh_from(&self, source: usize) -> Result<bool, Error> {
        let Some(sentinels) = &self.sentinels else {
            return self.read_slots(&self.node(source)).await;
        };
        let replicas = self.replicas != ReplicaUse::None;
        self.serve_from(&sentinels.members(&sentinels.nodes[source], replicas).await?);
        Ok(true)
    }

    /// Takes on `source`'s slot map. False if it has none.
    pub async fn read_slots(&self, source: &Node) -> Result<bool, Error> {
        let reply: Value = source.ask(cmd("CLUSTER").arg("SLOTS")).await?;
        let Some(ranges) = SlotRange::parse_all(&reply).filter(|ranges| !ranges.is_empty()) else {
            return Ok(false);
        };
        let members = ranges.iter().map(|range| self.members(source, range));
        let members: Vec<_> = members.collect::<Result<_, _>>()?;
        let mut primaries: Vec<_> = members.iter().filter_map(|it| self.id_of(&it[0])).collect();
        let mut topology = Topology::clone(&self.topology());
        topology.slots.resize(Slot::COUNT, 0);
        for (range, members) in ranges.into_iter().zip(members) {
            let known =
                topology.shard_led_by(self.id_of(&members[0]), *range.slots.start(), &primaries);
            let number = known.unwrap_or(topology.shards.len());
            topology.shards.resize(topology.shards.len().max(number + 1), Shard::default());
            topology.shards[number] = self.register_shard(&members, number);
            primaries.push(topology.shards[number].primary);
            topology.slots[range.slots].fill(number as u16);
        }
        self.adopt(topology);
        Ok(true)
    }

    /// The addresses of a range's primary and replicas. A replica with no host is left out.
    fn members(&self, source: &Node, range: &SlotRange) -> Result<Vec<Address>, Error> {
        if let (host, port) = &range.nodes[0]
            && host == UNKNOWN_HOST
        {
            return Err(Error::UnknownHost { address: source.address.clone(), port: *port });
        }
        let known = range.nodes.iter().filter(|(host, _)| host != UNKNOWN_HOST);
        Ok(known.map(|(host, port)| self.connector.resolve(&source.address, host, *port)).collect())
    }

    /// Takes `members` for a standalone primary and its replicas.
    pub fn serve_from(&self, members: &[Address]) {
        let shards = vec![self.register_shard(members, 0)];
        self.adopt(Topology { shards, slots: Vec::new() });
    }

    fn adopt(&self, topology: Topology) {
        if topology != *self.topology() {
            self.topology.send_replace(Arc::new(topology));
        } else {
            *self.unchanged_at.lock().expect("it is only copied") = CachedInstant::now();
        }
    }

    fn id_of(&self, address: &Address) -> Option<NodeId> {
        let nodes = self.nodes.read().expect("nothing panics while it adds a node");
        nodes.iter().position(|node| node.address == *address)
    }

    fn register_shard(&self, members: &[Address], shard: usize) -> Shard {
        let primary = self.register(&members[0], shard, true);
        let mut replicas: Vec<_> =
            members[1..].iter().map(|address| self.register(address, shard, false)).collect();
        replicas.sort_unstable();
        Shard { primary, replicas }
    }

    fn register(&self, address: &Address, shard: usize, is_primary: bool) -> NodeId {
        let mut nodes = self.nodes.write().expect("nothing panics while it adds a node");
        nodes.iter().position(|node| node.address == *address).unwrap_or_else(|| {
            let mut node = Node::new(self.connector.clone(), address.clone(), self.limits);
            (node.id, node.shard, node.was_primary) = (nodes.len(), shard, is_primary);
            nodes.push(Arc::new(node));
            nodes.len() - 1
        })
    }
}
