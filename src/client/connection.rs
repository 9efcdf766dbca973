//! The task behind one connection: it writes in batches, reads replies and reconnects.

use std::cell::Cell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::connector::Stream;
use super::reply::intern_error;
use super::{Failure, Node, NodeId, Op, Reply, Scanner, Shared, State};
use crate::base::runtime::CachedInstant;
use crate::base::runtime::clock::{self, Sleep};

const BACKOFF_AFTER_LOSS: Duration = Duration::from_millis(5);
const BACKOFF_AFTER_REFUSAL: Duration = Duration::from_millis(100);
const MAX_REDIRECTS: u8 = 5;

impl Shared {
    /// Keeps connection `index` of a pool open, starting with `stream` if there is one.
    pub(super) async fn keep_open(
        self: Rc<Self>,
        pool: NodeId,
        index: usize,
        mut stream: Option<Stream>,
    ) {
        loop {
            let cluster = &self.router.cluster;
            let is_led = self.settings.crosses_link && cluster.has_endpoint();
            let node =
                cluster.node(if is_led { cluster.topology().shards[0].primary } else { pool });
            if stream.is_none() {
                match self.open(&node).await {
                    Ok(opened) => stream = Some(opened),
                    Err(error) => self.with_pool(pool, |pool, _| pool.why_down = Some(error)),
                }
            }
            let backoff = match stream.take() {
                Some(stream) => {
                    Session::new(&self, &node, pool, index, stream).run().await;
                    BACKOFF_AFTER_LOSS
                }
                None => {
                    self.with_pool(pool, |pool, calls| {
                        pool.refused(index, calls, CachedInstant::now())
                    });
                    BACKOFF_AFTER_REFUSAL
                }
            };
            self.router.cluster.request_refresh();
            clock::sleep_until(CachedInstant::now() + backoff).await;
        }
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

    /// Runs until the connection breaks. Whatever the cause, its commands in flight fail.
    async fn run(mut self) {
        let client = self.client;
        let node = self.pool;
        let index = self.index;
        let task = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        client.with_pool(node, |pool, calls| {
            pool.connected(index, task);
            pool.dispatch(calls, &client.router.encoder, CachedInstant::now());
        });
        while poll_fn(|cx| self.poll_exchange(cx)).await.is_ok() {
            self.node.link.wait_until_up().await;
        }
        client.with_pool(node, |pool, calls| pool.disconnected(index, calls));
    }

    /// Ready with `Ok` when the link is cut.
    fn poll_exchange(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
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
        if self.met_replica.get() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        let encoder = &self.client.router.encoder;
        self.client.with_pool(self.pool, |pool, calls| {
            pool.dispatch(calls, encoder, CachedInstant::recent())
        });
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
        if matches!(code, "MOVED" | "CLUSTERDOWN") {
            self.client.router.cluster.request_refresh();
        }
        self.met_replica
            .update(|met| met || code == "READONLY" && self.client.settings.crosses_link);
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
