//! One open connection: it writes in batches, and reads replies.

use std::cell::Cell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures_util::future::select;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::connector::Stream;
use super::reply::intern_error;
use super::{Failure, Node, NodeId, Op, Reply, Scanner, Shared, State};
use crate::base::runtime::CachedInstant;
use crate::base::runtime::clock::{self, Sleep};
use crate::scenario::OnReadonly;

const MAX_REDIRECTS: u8 = 5;

/// A reply, with the node that it points to if it is a redirect.
type Delivery = (Reply, Option<NodeId>);

pub(super) struct Session<'a> {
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
    pub fn new(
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
    pub async fn run(mut self) -> bool {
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
