//! The task behind one connection: it writes in batches, reads replies and reconnects.

use std::cell::Cell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::select;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::connector::Stream;
use super::reply::intern_error;
use super::{Failure, Node, NodeId, Op, Pool, Reply, Scanner, Shared, State};
use crate::base::runtime::CachedInstant;
use crate::base::runtime::clock::{self, Sleep};
use crate::scenario::OnReadonly;

const PAUSE_AFTER_LOSS: Duration = Duration::from_millis(5);
const MAX_REDIRECTS: u8 = 5;

impl Shared {
    /// Runs connection `index` of a pool, starting with `stream` if there is one. It is opened when
    /// a command needs it, or else at once while `in_background` holds.
    pub(super) async fn run_connection(
        self: Rc<Self>,
        pool: NodeId,
        index: usize,
        mut stream: Option<Stream>,
        mut in_background: bool,
    ) {
        let persists = self.settings.reconnects_in_background;
        let mut refusals = 0;
        loop {
            if !in_background {
                poll_fn(|cx| self.with_pool(pool, |pool, _| pool.poll_needed(index, cx))).await;
            }
            let node = self.node_behind(pool);
            let opened = match stream.take() {
                Some(stream) => Ok(stream),
                None => Box::pin(self.open(&node, pool)).await,
            };
            let pause = match opened {
                Ok(stream) => {
                    refusals = 0;
                    if !Session::new(&self, &node, pool, index, stream).run().await {
                        in_background = false;
                        continue;
                    }
                    in_background = persists;
                    let drop = if persists { Pool::disconnected } else { Pool::close };
                    self.with_pool(pool, |pool, calls| drop(pool, index, calls));
                    PAUSE_AFTER_LOSS
                }
                // A node that is only slow is tried again by the next command.
                Err(failure) => {
                    in_background |= persists && failure == Failure::Unreachable;
                    self.with_pool(pool, |pool, calls| match in_background {
                        true => pool.refused(index, calls, CachedInstant::now()),
                        false => pool.not_opened(index, failure, calls),
                    });
                    refusals += 1;
                    self.settings.reconnect_pause(refusals - 1)
                }
            };
            self.met_error();
            self.dispatch(pool);
            if in_background {
                self.redirect_queues();
                clock::sleep_until(CachedInstant::now() + pause).await;
            }
        }
    }

    /// Where a new connection of this pool leads. An endpoint leads to the primary of the moment.
    fn node_behind(&self, pool: NodeId) -> Arc<Node> {
        let cluster = &self.router.cluster;
        let is_led = self.settings.crosses_link && cluster.has_endpoint();
        cluster.node(if is_led { cluster.topology().shards[0].primary } else { pool })
    }
}

/// A reply, with the node that it points to if it is a redirect.
type Delivery = (Reply, Option<NodeId>);

struct Session<'a> {
    client: &'a Rc<Shared>,
    node: &'a Node,
    /// That of `node`, unless an endpoint has led elsewhere.
    pool: NodeId,
    index: usize,
    stream: Stream,
    scanner: Scanner,
    /// The batch being written, and how much of it has been sent.
    batch: Vec<u8>,
    written: usize,
    /// Replies that the link is delaying, each with its arrival time.
    delayed: VecDeque<(CachedInstant, Delivery)>,
    alarm: Sleep,
    /// Whether a write has met a replica, after which the app connects anew.
    met_replica: Cell<bool>,
}

impl<'a> Session<'a> {
    fn new(
        client: &'a Rc<Shared>,
        node: &'a Node,
        pool: NodeId,
        index: usize,
        stream: Stream,
    ) -> Self {
        Self {
            client,
            node,
            pool,
            index,
            stream,
            scanner: Scanner::default(),
            batch: Vec::new(),
            written: 0,
            delayed: VecDeque::new(),
            alarm: clock::sleep_until(CachedInstant::NEVER),
            met_replica: Cell::new(false),
        }
    }

    /// Runs until the client closes the connection, or loses it. Returns whether it was lost.
    async fn run(mut self) -> bool {
        let task = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        let encoder = &self.client.router.encoder;
        self.client
            .with_pool(self.pool, |pool, calls| pool.connected(self.index, task, calls, encoder));
        while poll_fn(|cx| self.poll_exchange(cx)).await.is_ok() {
            let closed = poll_fn(|_| if self.is_open() { Poll::Pending } else { Poll::Ready(()) });
            select(pin!(self.node.link.wait_until_up()), closed).await;
        }
        self.is_open()
    }

    fn is_open(&self) -> bool {
        self.client.with_pool(self.pool, |pool, _| pool.connections[self.index].is_open)
    }

    /// Ready with `Ok` when the link is cut.
    fn poll_exchange(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.is_open() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        if self.client.settings.crosses_link && self.node.link.is_cut() {
            return Poll::Ready(Ok(()));
        }
        while self.poll_read(cx)?.is_ready() {}
        if let Some(&(arrival, _)) = self.delayed.front()
            && arrival < CachedInstant::recent()
        {
            self.node.link.note_late(CachedInstant::recent() - arrival);
        }
        while let Some(&(arrival, delivery)) = self.delayed.front()
            && self.alarm.poll_until(cx, arrival).is_ready()
        {
            self.delayed.pop_front();
            self.deliver(&mut self.client.state.borrow_mut(), delivery, CachedInstant::recent());
        }
        if self.met_replica.take() {
            self.client.with_pool(self.pool, |pool, calls| pool.close(self.index, calls));
            self.client.met_error();
        }
        self.client.dispatch(self.pool);
        ready!(self.poll_write(cx))?;
        Poll::Pending
    }

    fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let client = self.client;
        let mut buffer = client.router.read_buffer.borrow_mut();
        let mut buffer = ReadBuf::new(&mut buffer);
        ready!(Pin::new(&mut self.stream).poll_read(cx, &mut buffer))?;
        let mut input = buffer.filled();
        let now = CachedInstant::now();
        if input.is_empty() {
            return Poll::Ready(Err(io::ErrorKind::UnexpectedEof.into()));
        }
        let state = &mut *client.state.borrow_mut();
        let meter = &state.pool(self.pool).meter;
        meter.bytes.update(|bytes| bytes + input.len() as u64);
        meter.heard.set(now);
        while let Some((reply, size)) = self.scanner.scan(&mut input).map_err(io::Error::other)? {
            let connection = &state.pool(self.pool).connections[self.index];
            let expected =
                connection.expected.get(self.delayed.len()).ok_or(io::ErrorKind::InvalidData)?;
            let (reply, target) = match reply {
                Reply::Error(code) => self.read_error(code),
                _ => (reply, None),
            };
            let arrival = if client.settings.crosses_link {
                self.node.link.cross(now, 1, size + u64::from(expected.request_size))
            } else {
                now
            };
            if arrival <= now && self.delayed.is_empty() {
                self.deliver(state, (reply, target), now);
            } else {
                self.delayed.push_back((arrival, (reply, target)));
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Errors under load are counted by code, but `ERR` alone says nothing, so it keeps its text.
    #[cold]
    fn read_error(&self, code: &'static str) -> Delivery {
        let text = self.scanner.error();
        match code {
            "MOVED" | "ASK" => {
                (Reply::Error(code), self.client.router.cluster.redirect_target(self.node, text))
            }
            "NOSCRIPT" | "CLUSTERDOWN" => (Reply::Error(code), None),
            _ if code != "ERR" && self.client.settings.crosses_link => (Reply::Error(code), None),
            _ => (Reply::Error(intern_error(text)), None),
        }
    }

    #[inline(always)]
    fn deliver(&self, state: &mut State, (reply, target): Delivery, now: CachedInstant) {
        let Some(id) = state.pool(self.pool).answered(self.index) else { return };
        let Reply::Error(code) = reply else { return state.calls.finish(id, Ok(reply)) };
        let call = &mut state.calls.0[id];
        let retry_on = match (code, call.command.op) {
            ("NOSCRIPT", Op::Run(script, argument)) => {
                call.command.op = Op::RunSource(script, argument);
                Some(self.pool)
            }
            _ => {
                call.asking = code == "ASK";
                target
            }
        };
        match code {
            "MOVED" => self.client.met_redirect(),
            "CLUSTERDOWN" => self.client.met_error(),
            "READONLY" => {
                self.met_replica.set(self.client.settings.on_readonly == OnReadonly::Reconnect)
            }
            _ => {}
        }
        match retry_on.filter(|_| call.redirects < MAX_REDIRECTS) {
            Some(node) => {
                call.redirects += 1;
                call.since = now;
                self.client.submit(state, node, id, now);
            }
            None => state.calls.finish(id, Err(Failure::Refused(code))),
        }
    }

    fn poll_write(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        loop {
            if self.written == self.batch.len() {
                self.batch.clear();
                self.written = 0;
                self.client.with_pool(self.pool, |pool, _| {
                    if !pool.connections[self.index].out.is_empty() {
                        std::mem::swap(&mut self.batch, &mut pool.connections[self.index].out);
                        pool.meter.bytes.update(|bytes| bytes + self.batch.len() as u64);
                        pool.rotate(self.index);
                    }
                });
            }
            let stream = Pin::new(&mut self.stream);
            if self.batch.is_empty() {
                return stream.poll_flush(cx);
            }
            match ready!(stream.poll_write(cx, &self.batch[self.written..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.written += written,
            }
        }
    }
}
