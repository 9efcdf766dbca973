//! What hotshard may add to each node of a user's own server. A trial's estimate is held against
//! it before the load, and the nodes' own figures all through the load.

use std::cell::Cell;
use std::mem::discriminant;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{join_all, try_join_all};
use futures_util::stream::FuturesUnordered;
use redis::cmd;
use tokio::time::{sleep, timeout};

use super::footprint::Footprint;
use super::refusal::{Bound, Refusal};
use super::room::{Free, Room};
use super::{Error, Target};
use crate::capture::probe::MONITOR_BUFFER;
use crate::client::{self, Hidden, Node};
use crate::scenario::{ByteSize, Connect, Detect};

/// The share of a node's free memory, and of its free connections, that is left to its other users.
const RESERVE: f64 = 0.1;
/// The most that is added to a node with no `maxmemory`, unless `spare_memory` says more.
const UNASKED: ByteSize = ByteSize::mb(256);
const POLL: Duration = Duration::from_millis(50);
/// For a node that the trial does not need, and for any node during the load.
pub(super) const INFO_TIMEOUT: Duration = Duration::from_secs(1);
/// hotshard's connections to a node, beside those of the apps.
const OWN_CLIENTS: u64 = 4;

/// The lab's is empty, and never runs out.
#[derive(Default)]
pub struct Budget {
    nodes: Vec<NodeBudget>,
    spare: Option<ByteSize>,
}

struct NodeBudget {
    node: Arc<Node>,
    /// False for a replica that only holds a copy.
    takes_load: bool,
    start: Room,
    evicted_keys: Cell<Option<u64>>,
    evicted_clients: Cell<Option<u64>>,
}

impl Budget {
    /// Reads each node's figures, which later ones are set against.
    pub async fn open(target: &Target<'_>) -> Result<Self, Error> {
        if target.lab.is_some() {
            return Ok(Self::default());
        }
        // A proxy's INFO is its own, or that of any one node.
        let is_proxy = target.cluster.hidden() == Some(Hidden::BehindProxy);
        let open = async |(node, takes_load): (Arc<Node>, bool)| {
            let start = match takes_load {
                _ if is_proxy => Some(Room::default()),
                true => match room(&node).await {
                    Err(error) if error.is_unsupported() => Some(Room::default()),
                    room => Some(room?),
                },
                false => room_now(&node).await,
            };
            Ok::<_, client::Error>(start.map(|start| NodeBudget {
                evicted_keys: start.evicted_keys.into(),
                evicted_clients: start.evicted_clients.into(),
                node,
                takes_load,
                start,
            }))
        };
        let mut nodes: Vec<_> = target
            .cluster
            .nodes()
            .into_iter()
            .map(|node| (node.clone(), target.cluster.is_in_use(&node)))
            .collect();
        if target.writes_to_users_server() && !is_proxy {
            let replicas = timeout(INFO_TIMEOUT, target.cluster.unlisted_replicas()).await;
            nodes.extend(replicas.into_iter().flatten().map(|node| (Arc::new(node), false)));
        }
        let nodes = try_join_all(nodes.into_iter().map(open)).await?;
        let spare = target.plan.scenario.redis.spare_memory;
        let budget = Self { nodes: nodes.into_iter().flatten().collect(), spare };
        match budget.nodes.iter().find(|it| it.start.free == Free::Unknown && spare.is_none()) {
            Some(it) => Err(Refusal::MemoryUnknown { address: it.node.address.clone() }.into()),
            None => Ok(budget),
        }
    }

    /// Whether a node tells nothing that could be watched.
    pub fn is_blind(&self) -> bool {
        self.nodes.iter().any(|it| it.start.used.is_none())
    }

    /// Whether `node` has answered INFO with figures of its own.
    pub(super) fn watches(&self, node: &Node) -> bool {
        self.watched().any(|it| it.node.address == node.address)
    }

    /// The nodes that take load, and do not tell how many connections they allow.
    pub fn with_unknown_clients(&self) -> impl Iterator<Item = &Node> {
        let unknown =
            self.nodes.iter().filter(|it| it.takes_load && it.start.free_clients.is_none());
        unknown.map(|it| &*it.node)
    }

    /// The most that may be added to the fullest node.
    pub fn least(&self) -> f64 {
        self.nodes.iter().map(|it| self.allowance(&it.start).0).fold(f64::INFINITY, f64::min)
    }

    /// Refuses a trial that could take more memory or connections than a node can spare.
    pub fn admit(&self, target: &Target<'_>, footprint: &Footprint) -> Result<(), Refusal> {
        let scenario = &target.plan.scenario;
        let trial = &target.plan.mitigation.name;
        // The server may see an app's new connections before it sees the old ones close.
        let overlap = scenario.apps.connect == Connect::PerRequest
            || scenario.fault_needs().any(|needs| needs.reconnects);
        let clients = footprint.clients * if overlap { 2 } else { 1 };
        for NodeBudget { node, takes_load, start, .. } in &self.nodes {
            let trial = trial.clone();
            let address = node.address.clone();
            let Some(shard) = footprint.by_shard.get(node.shard) else { continue };
            let clients = if *takes_load { clients } else { 0 };
            let mut buffers = shard.buffers(clients, scenario.apps.pipeline.0);
            if *takes_load && matches!(target.plan.mitigation.detect, Detect::Monitor(_)) {
                buffers += MONITOR_BUFFER as f64;
            }
            let (keys, (allowed, bound)) = (start.taken_by(shard), self.allowance(start));
            if keys + buffers > allowed {
                let [keys, buffers, allowed] =
                    [keys, buffers, allowed].map(|it| ByteSize(it as u64));
                return Err(Refusal::WouldNotFit { trial, address, keys, buffers, allowed, bound });
            }
            let free =
                start.free_clients.map(|free| (usable(free) as u64).saturating_sub(OWN_CLIENTS));
            if let Some(free) = free.filter(|&free| clients > free) {
                return Err(Refusal::TooManyClients { trial, address, needed: clients, free });
            }
        }
        Ok(())
    }

    /// Ends only when the trial must stop.
    pub async fn watch(&self) -> Refusal {
        // Each node has its own pace, so that a silent one does not hide another.
        let mut watches: FuturesUnordered<_> =
            self.watched().map(|it| self.watch_node(it)).collect();
        match watches.next().await {
            Some(refusal) => refusal,
            None => std::future::pending().await,
        }
    }

    /// Checks every node now.
    pub async fn check(&self) -> Result<(), Refusal> {
        join_all(self.watched().map(|node| self.check_node(node))).await.into_iter().collect()
    }

    fn watched(&self) -> impl Iterator<Item = &NodeBudget> {
        self.nodes.iter().filter(|it| it.start.used.or(it.start.evicted_keys).is_some())
    }

    async fn watch_node(&self, node: &NodeBudget) -> Refusal {
        loop {
            sleep(POLL).await;
            if let Err(refusal) = self.check_node(node).await {
                return refusal;
            }
        }
    }

    /// Any eviction counts as hotshard's, because the node would have had more room without it. A
    /// node that does not answer is for the trial to measure.
    async fn check_node(&self, budget: &NodeBudget) -> Result<(), Refusal> {
        let NodeBudget { node, start, evicted_keys, evicted_clients, .. } = budget;
        let Some(now) = room_now(node).await else { return Ok(()) };
        let address = node.address.clone();
        if let Some(keys) = rise(evicted_keys, now.evicted_keys) {
            return Err(Refusal::Evicted { address, keys });
        }
        if let Some(clients) = rise(evicted_clients, now.evicted_clients) {
            return Err(Refusal::ClientsEvicted { address, clients });
        }
        if let Some((before, free)) = start.free.bytes().zip(now.free.bytes())
            && discriminant(&start.free) == discriminant(&now.free)
            && (free as f64) < RESERVE * before as f64
        {
            return Err(Refusal::NearlyFull { address, free: ByteSize(free) });
        }
        let (allowed, bound) = self.allowance(start);
        if let Some((before, used)) = start.used.zip(now.used)
            && used.saturating_sub(before) as f64 > allowed
        {
            return Err(Refusal::Outgrown { address, allowed: ByteSize(allowed as u64), bound });
        }
        Ok(())
    }

    /// The bytes that may be added to a node, and what sets that.
    fn allowance(&self, room: &Room) -> (f64, Bound) {
        let told = room.free.bytes().map(|free| (usable(free), Bound::Free));
        let stated = match (self.spare, room.free) {
            (Some(spare), _) => Some((spare.as_u64() as f64, Bound::Spare)),
            (None, Free::BelowLimit(_)) => None,
            (None, _) => Some((UNASKED.as_u64() as f64, Bound::Unasked)),
        };
        let least = told.into_iter().chain(stated).min_by(|a, b| a.0.total_cmp(&b.0));
        least.expect("a node that tells no limit has a stated one")
    }
}

/// How far a counter has risen since it was `last` read, if at all.
fn rise(last: &Cell<Option<u64>>, now: Option<u64>) -> Option<u64> {
    let before = last.replace(now);
    now?.checked_sub(before?).filter(|&rise| rise > 0)
}

fn usable(free: u64) -> f64 {
    (1.0 - RESERVE) * free as f64
}

async fn room(node: &Node) -> Result<Room, client::Error> {
    Ok(Room::read(&node.ask(&cmd("INFO")).await?, node.connector().database()))
}

async fn room_now(node: &Node) -> Option<Room> {
    timeout(INFO_TIMEOUT, room(node)).await.ok()?.ok()
}
