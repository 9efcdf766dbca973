//! One client's connections to one node, and the commands that wait for a free slot on one.
//!
//! The timeouts are constant and the queues are first in, first out, so only the front of a queue
//! can be overdue, and no command needs a timer of its own.
//!
//! A connection is open, or waits in `unopened` for a command that needs it, or is being opened
//! again in the background by its task.

use std::collections::VecDeque;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use super::call::{CallId, Calls};
use super::encoder::ASKING;
use super::router::Meter;
use super::{Command, Encoder, Error, Failure, Settings};
use crate::base::runtime::CachedInstant;
use crate::scenario::{OnTimeout, WhenDown};

pub(super) struct Pool {
    pub connections: Vec<Connection>,
    /// The connections that are open and not full, in round-robin order.
    available: VecDeque<usize>,
    /// Those that a command may have opened for it, if none is available.
    unopened: Vec<usize>,
    waiting: VecDeque<CallId>,
    connections_down: usize,
    settings: Settings,
    pub meter: Rc<Meter>,
    /// The error from the last failed attempt to connect.
    pub why_down: Option<Error>,
}

/// The pool's side of one connection.
#[derive(Default)]
pub(super) struct Connection {
    /// Commands that its task has yet to write.
    pub out: Vec<u8>,
    /// One entry for each reply to come.
    pub expected: VecDeque<Expected>,
    task: Option<Waker>,
    in_flight: u32,
    /// Once this is false, its task drops the socket.
    pub is_open: bool,
    /// The commands that it is being opened for.
    held: Vec<CallId>,
    /// Whether the last attempt to connect in the background failed.
    down: bool,
}

pub(super) struct Expected {
    /// Absent once it has timed out, and for a companion command, such as ASKING.
    call: Option<CallId>,
    takes_slot: bool,
    pub request_size: u32,
}

impl Pool {
    pub fn new(settings: Settings, meter: Rc<Meter>) -> Self {
        Self {
            connections: (0..settings.connections).map(|_| Connection::default()).collect(),
            available: VecDeque::new(),
            unopened: Vec::new(),
            waiting: VecDeque::new(),
            connections_down: 0,
            settings,
            meter,
            why_down: None,
        }
    }

    #[inline(always)]
    pub fn submit(&mut self, id: CallId, calls: &mut Calls, encoder: &Encoder, now: CachedInstant) {
        self.meter.demand.update(|demand| demand + 1);
        match self.available.front() {
            Some(&connection) if self.waiting.is_empty() && !calls.0[id].needs_new_connection => {
                self.assign(connection, id, calls, encoder, now)
            }
            _ => self.enqueue(id, calls, encoder, now),
        }
    }

    fn enqueue(&mut self, id: CallId, calls: &mut Calls, encoder: &Encoder, now: CachedInstant) {
        if self.waiting.is_empty() && self.has_room() {
            self.place(id, calls, encoder, now);
        } else if self.fails_fast() {
            calls.finish(id, Err(Failure::Unreachable));
        } else if self.settings.pool_timeout.is_zero() {
            calls.finish(id, Err(Failure::PoolTimeout));
        } else {
            self.waiting.push_back(id);
        }
    }

    /// Moves waiting commands onto connections with a free slot.
    #[inline]
    pub fn dispatch(&mut self, calls: &mut Calls, encoder: &Encoder, now: CachedInstant) {
        while self.has_room()
            && let Some(id) = self.waiting.pop_front()
        {
            self.place(id, calls, encoder, now);
        }
    }

    #[inline]
    fn has_room(&self) -> bool {
        !self.available.is_empty() || !self.unopened.is_empty()
    }

    fn is_down(&self) -> bool {
        self.connections_down == self.connections.len()
    }

    fn fails_fast(&self) -> bool {
        self.is_down() && self.settings.when_down == WhenDown::Fail
    }

    /// Gives a command an open connection, or else has one opened for it. There must be room.
    fn place(&mut self, id: CallId, calls: &mut Calls, encoder: &Encoder, now: CachedInstant) {
        let needs_new = std::mem::take(&mut calls.0[id].needs_new_connection);
        match self.available.front() {
            Some(&index) if !needs_new => return self.assign(index, id, calls, encoder, now),
            // The request that opened it has left it for its later commands.
            Some(&index) => self.close(index, calls),
            None => {}
        }
        calls.0[id].stop_waiting(now);
        let connection = &mut self.connections[self.unopened[self.unopened.len() - 1]];
        connection.held.push(id);
        connection.wake();
        if connection.held.len() == self.settings.pipeline as usize {
            self.unopened.pop();
        }
    }

    /// `index` must be the front of `available`.
    #[inline(always)]
    fn assign(
        &mut self,
        index: usize,
        id: CallId,
        calls: &mut Calls,
        encoder: &Encoder,
        now: CachedInstant,
    ) {
        let connection = &mut self.connections[index];
        let call = &mut calls.0[id];
        call.stop_waiting(now);
        if connection.out.is_empty() {
            connection.wake();
        }
        connection.append(&call.command, Some(id), call.asking, encoder, &self.meter);
        if let Some(companion) = encoder.companion(call.command) {
            self.meter.demand.update(|demand| demand + 1);
            connection.append(&companion, None, call.asking, encoder, &self.meter);
        }
        connection.in_flight += 1;
        if connection.in_flight == self.settings.pipeline {
            self.available.pop_front();
        }
    }

    /// Sends the next batch to another connection, once this one's is being written.
    pub fn rotate(&mut self, index: usize) {
        if self.available.front() == Some(&index) {
            self.available.rotate_left(1);
        }
    }

    /// Pops a connection's oldest entry, whose reply has arrived, and returns its call.
    #[inline(always)]
    pub fn answered(&mut self, index: usize) -> Option<CallId> {
        let connection = &mut self.connections[index];
        let expected = connection.expected.pop_front()?;
        if expected.takes_slot {
            if connection.in_flight == self.settings.pipeline {
                self.available.push_back(index);
            }
            connection.in_flight -= 1;
        }
        expected.call
    }

    /// Ready once a command needs this connection.
    pub fn poll_needed(&mut self, index: usize, cx: &Context<'_>) -> Poll<()> {
        let connection = &mut self.connections[index];
        connection.task = Some(cx.waker().clone());
        if connection.held.is_empty() { Poll::Pending } else { Poll::Ready(()) }
    }

    /// The timeout of each command that it was opened for begins now.
    pub fn connected(&mut self, index: usize, task: Waker, calls: &mut Calls, encoder: &Encoder) {
        let now = CachedInstant::now();
        let held = self.release(index);
        let connection = &mut self.connections[index];
        self.connections_down -= usize::from(std::mem::take(&mut connection.down));
        connection.task = Some(task);
        connection.is_open = true;
        self.available.push_front(index);
        for id in held {
            calls.0[id].since = now;
            self.assign(index, id, calls, encoder, now);
        }
        self.dispatch(calls, encoder, now);
    }

    /// Closes a connection until a command needs it.
    pub fn close(&mut self, index: usize, calls: &mut Calls) {
        self.disconnected(index, calls);
        self.unopened.push(index);
    }

    /// Its commands in flight fail, or wait to be sent again.
    pub fn disconnected(&mut self, index: usize, calls: &mut Calls) {
        self.available.retain(|&connection| connection != index);
        let connection = &mut self.connections[index];
        connection.wake();
        connection.out.clear();
        connection.in_flight = 0;
        connection.is_open = false;
        for id in connection.expected.drain(..).filter_map(|expected| expected.call) {
            if self.settings.when_down == WhenDown::Fail {
                calls.finish(id, Err(Failure::ConnectionLost));
                continue;
            }
            let call = &mut calls.0[id];
            call.lost = call.lost.saturating_add(u8::from(!call.command.op.only_reads()));
            let since = call.since;
            let place = self.waiting.partition_point(|&other| calls.0[other].since <= since);
            self.waiting.insert(place, id);
        }
    }

    /// Fails the commands that a connection was being opened for, and leaves it to the next.
    pub fn not_opened(&mut self, index: usize, failure: Failure, calls: &mut Calls) {
        self.release(index).into_iter().for_each(|id| calls.finish(id, Err(failure)));
        self.unopened.push(index);
    }

    /// Records that a connection is left to its task, which has failed to open it. If all are down,
    /// waiting commands fail or stay queued.
    pub fn refused(&mut self, index: usize, calls: &mut Calls, now: CachedInstant) {
        for id in self.release(index) {
            calls.0[id].since = now;
            self.waiting.push_back(id);
        }
        self.connections_down +=
            usize::from(!std::mem::replace(&mut self.connections[index].down, true));
        if self.fails_fast() {
            self.fail_waiting(Failure::Unreachable, calls, now);
        }
    }

    fn release(&mut self, index: usize) -> Vec<CallId> {
        self.unopened.retain(|&other| other != index);
        std::mem::take(&mut self.connections[index].held)
    }

    /// Takes a closed connection out of use, until [`Self::close`] puts it back.
    pub fn set_aside(&mut self) -> Option<usize> {
        self.unopened.pop_if(|&mut index| self.connections[index].held.is_empty())
    }

    /// The commands that are queued for a node which cannot be reached.
    pub fn take_stranded(&mut self) -> VecDeque<CallId> {
        if self.is_down() { std::mem::take(&mut self.waiting) } else { VecDeque::new() }
    }

    /// Fails every command.
    pub fn shut_down(mut self, calls: &mut Calls, now: CachedInstant) {
        self.fail_waiting(Failure::Unreachable, calls, now);
        for Connection { expected, held, .. } in self.connections {
            held.into_iter().for_each(|id| calls.finish(id, Err(Failure::Unreachable)));
            let in_flight = expected.into_iter().filter_map(|expected| expected.call);
            in_flight.for_each(|id| calls.finish(id, Err(Failure::ConnectionLost)));
        }
    }

    fn fail_waiting(&mut self, failure: Failure, calls: &mut Calls, now: CachedInstant) {
        for id in self.waiting.drain(..) {
            calls.0[id].stop_waiting(now);
            calls.finish(id, Err(failure));
        }
    }

    /// Times out overdue commands. Returns when to check next, and whether it closed a connection.
    /// On one that it keeps, a command holds its slot until it is answered.
    pub fn expire(&mut self, calls: &mut Calls, now: CachedInstant) -> (CachedInstant, bool) {
        let Settings { pool_timeout, timeout, on_timeout, .. } = self.settings;
        let soonest = if pool_timeout.is_zero() { timeout } else { pool_timeout.min(timeout) };
        let mut next = now + soonest;
        let mut is_overdue = |deadline: CachedInstant| {
            next = if deadline > now { next.min(deadline) } else { next };
            deadline <= now
        };
        let mut closed = false;
        for index in 0..self.connections.len() {
            let mut timed_out = false;
            for expected in &mut self.connections[index].expected {
                let Some(id) = expected.call else { continue };
                if !is_overdue(calls.0[id].since + timeout) {
                    break;
                }
                expected.call = None;
                timed_out = true;
                calls.finish(id, Err(Failure::Timeout));
            }
            if timed_out && on_timeout == OnTimeout::Close {
                self.close(index, calls);
                closed = true;
            }
        }
        while let Some(&id) = self.waiting.front()
            && is_overdue(calls.0[id].since + pool_timeout)
        {
            self.waiting.pop_front();
            calls.0[id].stop_waiting(now);
            calls.finish(id, Err(Failure::PoolTimeout));
        }
        (next, closed)
    }
}

impl Connection {
    #[inline(always)]
    fn wake(&self) {
        self.task.iter().for_each(Waker::wake_by_ref);
    }

    #[inline(always)]
    fn append(
        &mut self,
        command: &Command,
        call: Option<CallId>,
        asking: bool,
        encoder: &Encoder,
        meter: &Meter,
    ) {
        let start = self.out.len();
        if asking {
            self.out.extend_from_slice(ASKING);
            self.expected.push_back(Expected { call: None, takes_slot: false, request_size: 0 });
        }
        encoder.encode(command, &mut self.out);
        let request_size = (self.out.len() - start) as u32;
        self.expected.push_back(Expected { call, takes_slot: call.is_some(), request_size });
        meter.commands.update(|commands| commands + 1);
    }
}
