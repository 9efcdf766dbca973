//! What the clients of one thread share: the encoder and the counts per node.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::{Cluster, Command, Encoder, MadeKeys, NodeId};
use crate::base::runtime::CachedInstant;
use crate::workload::keyspace::{Part, RedisKey};

const READ_BUFFER: usize = 256 * 1024;

/// What went to one node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Commands routed to it, sent or not, and those of requests that are waiting for a thread.
    pub demand: u64,
    pub commands: u64,
    /// Both ways.
    pub bytes: u64,
    /// Those that were opened.
    pub connections: u64,
}

impl std::ops::AddAssign for Traffic {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.demand += more.demand;
        self.commands += more.commands;
        self.bytes += more.bytes;
        self.connections += more.connections;
    }
}

#[derive(Debug, Default)]
pub(super) struct Meter {
    pub demand: Cell<u64>,
    /// Demand that was counted ahead of its command, and has yet to be taken off.
    withdrawn: Cell<u64>,
    pub commands: Cell<u64>,
    pub bytes: Cell<u64>,
    pub connections: Cell<u64>,
    /// When the node last sent anything.
    pub heard: Cell<CachedInstant>,
}

pub struct Router {
    pub cluster: Arc<Cluster>,
    pub encoder: Encoder,
    meters: RefCell<Vec<Rc<Meter>>>,
    /// Absent if the keys that the trial creates need no tracking.
    pub made: Option<Arc<MadeKeys>>,
    /// Replies are scanned as they are read, so one buffer serves every connection.
    pub(super) read_buffer: RefCell<Box<[u8]>>,
}

impl Router {
    pub fn new(cluster: Arc<Cluster>, encoder: Encoder, made: Option<Arc<MadeKeys>>) -> Rc<Self> {
        let read_buffer = vec![0; READ_BUFFER].into_boxed_slice().into();
        Rc::new(Self { cluster, encoder, meters: RefCell::default(), made, read_buffer })
    }

    /// Counts a command that is held up before it reaches the client.
    pub fn add_demand(&self, node: NodeId) {
        self.meter(node).demand.update(|demand| demand + 1);
    }

    /// Offsets an [`Self::add_demand`] against the next command for `node`.
    pub fn withdraw_demand(&self, node: NodeId) {
        self.meter(node).withdrawn.update(|withdrawn| withdrawn + 1);
    }

    /// The traffic to each node since the last call.
    pub fn take_traffic(&self) -> Vec<Traffic> {
        let take = |meter: &Rc<Meter>| {
            let demand = meter.demand.take();
            let offset = meter.withdrawn.get().min(demand);
            meter.withdrawn.update(|withdrawn| withdrawn - offset);
            Traffic {
                demand: demand - offset,
                commands: meter.commands.take(),
                bytes: meter.bytes.take(),
                connections: meter.connections.take(),
            }
        };
        self.meters.borrow().iter().map(take).collect()
    }

    pub(super) fn meter(&self, node: NodeId) -> Rc<Meter> {
        let mut meters = self.meters.borrow_mut();
        let nodes = meters.len().max(node + 1);
        meters.resize_with(nodes, Rc::default);
        meters[node].clone()
    }

    #[inline(always)]
    pub(super) fn track(&self, command: Command) {
        if self.made.is_some() && command.op.creates() {
            self.track_created(command.redis_key);
        }
    }

    fn track_created(&self, redis_key: RedisKey) {
        // Locks on nonexistent keys are not tracked: they expire, and their number is unbounded.
        if let Some(made) = &self.made
            && redis_key.key.exists()
            && (redis_key.part == Part::Lock || !self.encoder.keyspace.is_preloaded(redis_key.key))
        {
            made.note(redis_key);
        }
    }
}
