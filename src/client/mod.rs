//! Connections, reply framing, routing and the shaped link.
//!
//! A [`Cluster`] is shared by all threads, a [`Router`] by the apps of one thread, and each app has
//! a [`Client`] with its own slot map and a pool of connections to each node.

mod batch;
mod call;
mod cluster;
mod command;
mod connection;
mod connector;
mod encoder;
mod error;
mod handshake;
mod link;
mod made;
#[cfg(test)]
pub mod mock;
mod node;
mod pool;
mod proxy;
mod replication;
mod reply;
mod router;
mod scanner;
mod script;
mod sentinel;
mod session;
mod settings;
mod slot_map;
mod subscription;
#[cfg(test)]
mod tests;
mod tls;
mod topology;

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

pub use batch::Batch;
pub use call::Answer;
use call::{CallId, Calls};
pub use cluster::{Cluster, Hidden, ReplicaUse};
pub use command::{Command, Op, Ttl};
pub use connector::{Connector, Stream};
pub use encoder::Encoder;
pub use error::{Error, verb};
use futures_util::future::try_join_all;
pub use link::{Delay, Link};
pub use made::MadeKeys;
pub use node::{LONGEST_SILENCE, Node, NodeId};
use pool::Pool;
pub use replication::{ReplicaRole, await_replicas};
pub use reply::{Failure, Reply};
pub use router::{Router, Traffic};
pub use scanner::Scanner;
pub use script::Script;
pub use settings::Settings;
use slot_map::View;
pub use subscription::{Notice, Subscription};
pub use tls::TlsClient;
use tokio::task::JoinSet;
pub use topology::{Shard, Topology};

use crate::base::runtime::{CachedInstant, clock};
use crate::scenario::Connect;

/// One app's connections. Dropping it closes them.
pub struct Client(Rc<Shared>);

/// What a client shares with the tasks behind its connections.
struct Shared {
    router: Rc<Router>,
    settings: Settings,
    view: View,
    state: RefCell<State>,
    tasks: RefCell<JoinSet<()>>,
}

#[derive(Default)]
struct State {
    calls: Calls,
    /// By node, each opened when it is first needed.
    pools: Vec<Option<Pool>>,
    closed: bool,
}

impl Client {
    pub fn new(router: Rc<Router>, settings: Settings) -> Self {
        let mut changes = router.cluster.watch_topology();
        let view = View::new(changes.borrow_and_update().clone());
        let (state, tasks) = Default::default();
        let shared = Rc::new(Shared { router, settings, view, state, tasks });
        if shared.triggers().is_some() {
            shared.tasks.borrow_mut().spawn_local(shared.clone().follow(changes));
        }
        Self(shared)
    }

    /// If the client is eager, opens every connection that the topology needs, so that the load
    /// does not wait for one.
    pub async fn connect(&self) -> Result<(), Error> {
        let Shared { router, settings, state, .. } = &*self.0;
        let wanted = router.cluster.nodes_in_use().into_iter();
        let connect = async |node: Arc<Node>| {
            let mut streams = Vec::new();
            for _ in 0..settings.connections {
                streams.push(
                    node.connector.open(&node.address, router.cluster.needs_readonly()).await?,
                );
            }
            self.0.add_pool(&mut state.borrow_mut(), node.id, streams);
            Ok(())
        };
        let wanted = wanted.filter(|_| settings.connect == Connect::Eager);
        try_join_all(wanted.map(connect)).await.map(drop)
    }

    /// Queues `command` at once, whether or not the answer is awaited. Redirects are followed.
    #[inline(always)]
    pub fn send(&self, node: NodeId, command: Command) -> Pending<'_> {
        self.send_in_request(node, command, false)
    }

    /// As [`Self::send`]. `is_first` says that no earlier command of its request went to `node`.
    #[inline(always)]
    pub fn send_in_request(&self, node: NodeId, command: Command, is_first: bool) -> Pending<'_> {
        let state = &mut *self.0.state.borrow_mut();
        let now = CachedInstant::recent();
        self.0.router.track(command);
        let needs_new_connection = is_first && self.0.settings.connect == Connect::PerRequest;
        let id = state.calls.open(command, needs_new_connection, now);
        self.0.submit(state, node, id, now);
        Pending { client: &self.0, id: Some(id as u32) }
    }

    /// Keeps one of the closed connections to `node` from other commands while `pause` runs.
    pub async fn hold_connection(&self, node: NodeId, pause: impl Future<Output = ()>) {
        let pool = |state: &mut State| state.pools.get_mut(node)?.as_mut()?.set_aside();
        let held = pool(&mut self.0.state.borrow_mut());
        pause.await;
        if let Some(index) = held.filter(|_| !self.0.state.borrow().closed) {
            self.0.with_pool(node, |pool, calls| pool.close(index, calls));
            self.0.dispatch(node);
        }
    }

    /// Why `node` could not be reached.
    fn why_down(&self, node: NodeId) -> Option<Error> {
        self.0.state.borrow_mut().pools.get_mut(node)?.as_mut()?.why_down.take()
    }

    /// Drops the connections, and fails every pending command.
    pub fn close(&self) {
        self.0.tasks.borrow_mut().abort_all();
        let State { calls, pools, closed } = &mut *self.0.state.borrow_mut();
        *closed = true;
        pools.drain(..).flatten().for_each(|pool| pool.shut_down(calls, CachedInstant::recent()));
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.close();
    }
}

impl Shared {
    #[inline(always)]
    fn submit(self: &Rc<Self>, state: &mut State, node: NodeId, id: CallId, now: CachedInstant) {
        if !matches!(state.pools.get(node), Some(Some(_))) {
            if state.closed {
                return state.calls.finish(id, Err(Failure::Unreachable));
            }
            self.add_pool(state, node, Vec::new());
        }
        let pool = state.pools[node].as_mut().expect("the pool was just added");
        pool.submit(id, &mut state.calls, &self.router.encoder, now);
    }

    #[cold]
    fn add_pool(self: &Rc<Self>, state: &mut State, node: NodeId, mut streams: Vec<Stream>) {
        state.pools.resize_with(state.pools.len().max(node + 1), || None);
        let pool = state.pools[node].insert(Pool::new(self.settings, self.router.meter(node)));
        let mut tasks = self.tasks.borrow_mut();
        let is_eager = self.settings.connect == Connect::Eager;
        for index in 0..self.settings.connections as usize {
            if !is_eager {
                pool.close(index, &mut state.calls);
            }
            tasks.spawn_local(self.clone().run_connection(node, index, streams.pop(), is_eager));
        }
        tasks.spawn_local(self.clone().enforce_timeouts(node));
    }

    async fn enforce_timeouts(self: Rc<Self>, node: NodeId) {
        loop {
            let now = CachedInstant::recent();
            let (next, closed) = self.with_pool(node, |pool, calls| pool.expire(calls, now));
            if closed {
                self.met_error();
                self.dispatch(node);
            }
            clock::sleep_until(next).await;
        }
    }

    #[inline]
    fn dispatch(&self, node: NodeId) {
        let encoder = &self.router.encoder;
        self.with_pool(node, |pool, calls| pool.dispatch(calls, encoder, CachedInstant::recent()));
    }

    #[inline]
    fn with_pool<T>(&self, node: NodeId, act: impl FnOnce(&mut Pool, &mut Calls) -> T) -> T {
        let State { calls, pools, .. } = &mut *self.state.borrow_mut();
        act(pools[node].as_mut().expect("a pool outlives its tasks"), calls)
    }
}

impl State {
    #[inline]
    fn pool(&mut self, node: NodeId) -> &mut Pool {
        self.pools[node].as_mut().expect("a pool outlives its tasks")
    }
}

/// The answer to a queued command.
#[must_use]
pub struct Pending<'a> {
    client: &'a Shared,
    id: Option<u32>,
}

impl Pending<'_> {
    fn is_answered(&self) -> bool {
        self.id.is_none_or(|id| self.client.state.borrow().calls.is_done(id as CallId))
    }
}

impl Future for Pending<'_> {
    type Output = Answer;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Answer> {
        let id = self.id.expect("an answer is awaited once");
        let answer = ready!(self.client.state.borrow_mut().calls.poll(id as CallId, cx));
        self.id = None;
        Poll::Ready(answer)
    }
}

impl Drop for Pending<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(id) = self.id {
            self.client.state.borrow_mut().calls.abandon(id as CallId);
        }
    }
}
