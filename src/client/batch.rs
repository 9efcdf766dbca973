//! Many commands outside the load: the preload, an audit, the clean-up.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use tokio::time::timeout;

use super::node::LONGEST_SILENCE;
use super::{
    Client, Cluster, Command, Encoder, Error, Failure, NodeId, Op, Pending, Reply, Router, Settings,
};
use crate::base::Address;
use crate::base::runtime::CachedInstant;
use crate::workload::keyspace::RedisKey;

/// One that was given up on before gets this long to show that it is back.
const SECOND_CHANCE: Duration = Duration::from_secs(1);
/// A large value gets the time to cross a link that is this slow, in bytes per second.
const SLOWEST_LINK: u64 = 1 << 20;
const CHECK_EVERY: Duration = Duration::from_millis(100);
/// The most commands, and the most bytes of values, that are under way at once.
const WINDOW: usize = 4096;
const WINDOW_BYTES: u64 = 8 << 20;

/// Sends commands to the primaries as fast as they take them, bypassing the link.
pub struct Batch {
    client: RefCell<Rc<Client>>,
    pub router: Rc<Router>,
    /// When each node was found to owe an answer. That stands until it is heard from.
    awaited: RefCell<BTreeMap<NodeId, CachedInstant>>,
}

type Window<'a> = VecDeque<(Command, NodeId, Pending<'a>)>;

impl Batch {
    pub fn new(cluster: Arc<Cluster>, encoder: Encoder) -> Self {
        let router = Router::new(cluster, encoder, None);
        Self { client: client(&router).into(), router, awaited: RefCell::default() }
    }

    pub fn primary(&self, redis_key: RedisKey) -> NodeId {
        self.client.borrow().primary(redis_key)
    }

    /// Sends later commands on new connections. After a failover, an address may lead elsewhere.
    pub fn reconnect(&self) {
        self.client.replace(client(&self.router));
    }

    /// A primary that has owed an answer, and sent nothing, for longer than `time`. One that a
    /// failover has replaced is no longer waited for.
    pub fn silent_node(&self, time: Duration) -> Option<Address> {
        let mut primaries = self.router.cluster.primaries().into_iter();
        primaries.find(|node| self.silence(node.id) > time).map(|node| node.address.clone())
    }

    /// Notes that `node` was given up on elsewhere, so that it is not waited for a second time.
    pub fn give_up_on(&self, node: NodeId) {
        let since = CachedInstant::of(SystemTime::now() - LONGEST_SILENCE);
        self.router.meter(node).heard.set(CachedInstant::ZERO);
        self.awaited.borrow_mut().insert(node, since);
    }

    pub async fn send(&self, commands: impl IntoIterator<Item = Command>) -> Result<(), Error> {
        self.query(commands, |_, _| ()).await
    }

    /// Gives `read` each reply, in order. A node that fails a command is sent no more, the others
    /// go on, and the first failure is returned.
    pub async fn query(
        &self,
        commands: impl IntoIterator<Item = Command>,
        mut read: impl FnMut(Command, Reply),
    ) -> Result<(), Error> {
        let client = self.client.borrow().clone();
        let began = CachedInstant::now();
        let mut commands = commands.into_iter();
        let mut window = Window::new();
        let mut bytes = 0;
        let mut failed = Vec::new();
        let mut outcome = Ok(());
        loop {
            while window.len() < WINDOW
                && bytes < WINDOW_BYTES
                && (failed.is_empty() || failed.len() < self.router.cluster.topology().shards.len())
                && let Some(command) = commands.next()
            {
                let node = self.primary(command.redis_key);
                if !failed.contains(&node) {
                    window.push_back((command, node, client.send(node, command)));
                    bytes += self.size(command);
                }
            }
            let Some((command, node, mut pending)) = window.pop_front() else { return outcome };
            bytes -= self.size(command);
            if failed.contains(&node) {
                continue;
            }
            let reply = match (&mut pending).now_or_never() {
                Some(answer) => answer.reply,
                None => self.wait((command, node, pending), &window, began).await,
            };
            match reply {
                Ok(reply) => read(command, reply),
                Err(failure) => {
                    failed.push(node);
                    let why_down =
                        client.why_down(node).filter(|_| failure == Failure::Unreachable);
                    let error = why_down.unwrap_or_else(|| self.error(command, node, failure));
                    outcome = outcome.and(Err(error));
                }
            }
        }
    }

    /// Waits for as long as the node keeps answering, however slowly, or until a failover replaces it
    /// while it is silent. The silence of the nodes that owe the `rest` counts meanwhile, so that
    /// waits for several do not add up.
    async fn wait(
        &self,
        (command, node, mut pending): (Command, NodeId, Pending<'_>),
        rest: &Window<'_>,
        began: CachedInstant,
    ) -> Result<Reply, Failure> {
        let limit = LONGEST_SILENCE + Duration::from_secs(self.size(command) / SLOWEST_LINK);
        while self.silence(node) < limit || CachedInstant::now() < began + SECOND_CHANCE {
            if let Ok(answer) = timeout(CHECK_EVERY, &mut pending).await {
                return answer.reply;
            }
            if self.primary(command.redis_key) != node && self.silence(node) > SECOND_CHANCE {
                return Err(Failure::ConnectionLost);
            }
            let unanswered = rest.iter().filter(|(_, _, pending)| !pending.is_answered());
            for owing in unanswered.map(|&(_, node, _)| node).chain([node]) {
                if self.silence(owing).is_zero() {
                    self.awaited.borrow_mut().insert(owing, CachedInstant::now());
                }
            }
        }
        Err(Failure::Timeout)
    }

    fn silence(&self, node: NodeId) -> Duration {
        match self.awaited.borrow().get(&node) {
            Some(&since) if self.router.meter(node).heard.get() < since => {
                CachedInstant::now() - since
            }
            _ => Duration::ZERO,
        }
    }

    fn size(&self, command: Command) -> u64 {
        match command.op {
            Op::Set(..) => self.router.encoder.keyspace.piece_size(command.redis_key.key),
            _ => 0,
        }
    }

    fn error(&self, command: Command, node: NodeId, failure: Failure) -> Error {
        let address = self.router.cluster.node(node).address.clone();
        if failure == Failure::Timeout {
            return Error::Silent { address };
        }
        let key =
            String::from_utf8_lossy(&self.router.encoder.keyspace.name(command.redis_key)).into();
        Error::Failed { address, key, failure }
    }
}

fn client(router: &Rc<Router>) -> Rc<Client> {
    Rc::new(Client::new(router.clone(), Settings::housekeeping(WINDOW as u32)))
}
