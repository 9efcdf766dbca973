//! What the clients of one thread share: the slot map, the encoder and the counts per node.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;

use super::{Cluster, Command, Encoder, NodeId, Op, Shard, Topology};
use crate::keyspace::{Part, Place, SlotMap};

const READ_BUFFER: usize = 256 * 1024;

/// What went to one node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Commands routed to it, sent or not.
    pub demand: u64,
    pub commands: u64,
    /// Both ways.
    pub bytes: u64,
}

impl std::ops::AddAssign for Traffic {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.demand += more.demand;
        self.commands += more.commands;
        self.bytes += more.bytes;
    }
}

#[derive(Debug, Default)]
pub(super) struct Meter {
    pub demand: Cell<u64>,
    pub commands: Cell<u64>,
    pub bytes: Cell<u64>,
}

pub struct Router {
    pub cluster: Arc<Cluster>,
    pub encoder: Encoder,
    topology: RefCell<Arc<Topology>>,
    meters: RefCell<Vec<Rc<Meter>>>,
    /// Kept on a user's own server, where a proxy may offer no way to find our keys again.
    created: Option<RefCell<HashSet<Place>>>,
    /// Replies are scanned as they are read, so one buffer serves every connection.
    pub(super) read_buffer: RefCell<Box<[u8]>>,
}

impl Router {
    pub fn new(cluster: Arc<Cluster>, encoder: Encoder) -> Rc<Self> {
        let mut changes = cluster.watch_topology();
        let router = Rc::new(Self {
            topology: changes.borrow_and_update().clone().into(),
            meters: RefCell::default(),
            created: encoder.longest_life.map(|_| RefCell::default()),
            read_buffer: vec![0; READ_BUFFER].into_boxed_slice().into(),
            cluster,
            encoder,
        });
        let follower = Rc::downgrade(&router);
        tokio::task::spawn_local(async move {
            while changes.changed().await.is_ok()
                && let Some(router) = follower.upgrade()
            {
                router.topology.replace(changes.borrow_and_update().clone());
            }
        });
        router
    }

    /// The node that `choose` picks from the shard of `place`.
    #[inline(always)]
    pub fn route(&self, place: Place, choose: impl FnOnce(&Shard) -> NodeId) -> NodeId {
        let topology = self.topology.borrow();
        let shard = if topology.is_cluster() {
            topology.shard_of(self.encoder.keyspace.slot(place))
        } else {
            0
        };
        choose(&topology.shards[shard])
    }

    #[inline]
    pub fn primary(&self, place: Place) -> NodeId {
        self.route(place, |shard| shard.primary)
    }

    /// The traffic to each node since the last call.
    pub fn take_traffic(&self) -> Vec<Traffic> {
        let take = |meter: &Rc<Meter>| Traffic {
            demand: meter.demand.take(),
            commands: meter.commands.take(),
            bytes: meter.bytes.take(),
        };
        self.meters.borrow().iter().map(take).collect()
    }

    /// The keys that may have been made beyond the preload, on a user's own server.
    pub fn take_created(&self) -> HashSet<Place> {
        self.created.as_ref().map(RefCell::take).unwrap_or_default()
    }

    /// Takes on a key that may just have been made anew, because another process or an eviction
    /// had removed it. Returns the command that gives it an expiry, if it needs one.
    pub fn adopt(&self, place: Place) -> Option<Command> {
        let life = self.encoder.longest_life?;
        self.created.as_ref()?.borrow_mut().insert(place);
        self.encoder.keyspace.is_preloaded(place.key).then_some(Op::Expire(life).on(place))
    }

    pub(super) fn meter(&self, node: NodeId) -> Rc<Meter> {
        let mut meters = self.meters.borrow_mut();
        let nodes = meters.len().max(node + 1);
        meters.resize_with(nodes, Rc::default);
        meters[node].clone()
    }

    #[inline(always)]
    pub(super) fn note(&self, command: Command) {
        if self.created.is_some() && command.op.creates() {
            self.note_made(command.place);
        }
    }

    fn note_made(&self, place: Place) {
        // A lock on a key that exists nowhere lapses by itself, and there is no end to those.
        if let Some(created) = &self.created
            && place.key.exists()
            && (place.part == Part::Lock || !self.encoder.keyspace.is_preloaded(place.key))
        {
            created.borrow_mut().insert(place);
        }
    }
}
