//! One client's connections to one node, and the commands that wait for a free slot on one.
//!
//! The timeouts are constant and the queues are first in, first out, so only the front of a queue
//! can be overdue, and no command needs a timer of its own.

use std::collections::VecDeque;
use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

use super::call::{CallId, Calls};
use super::encoder::ASKING;
use super::router::Meter;
use super::{Command, Encoder, Error, Failure};
use crate::base::runtime::CachedInstant;

pub(super) struct Pool {
    pub connections: Vec<Connection>,
    /// The connections that are up and not full, in round-robin order.
    available: VecDeque<usize>,
    waiting: VecDeque<CallId>,
    connections_down: usize,
    pipeline: u32,
    may_wait: bool,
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
    pub task: Option<Waker>,
    in_flight: u32,
    /// Whether the last attempt to connect failed.
    down: bool,
}

pub(super) struct Expected {
    /// Absent once it has timed out, and for a companion command, such as ASKING.
    call: Option<CallId>,
    takes_slot: bool,
    pub request_size: u32,
}

impl Pool {
    pub fn new(settings: &Settings, meter: Rc<Meter>) -> Self {
        let connections = (0..settings.connections).map(|_| Connection::default()).collect();
        Self {
            connections,
            available: VecDeque::new(),
            waiting: VecDeque::new(),
            connections_down: 0,
            pipeline: settings.pipeline,
            may_wait: !settings.pool_timeout.is_zero(),
            meter,
            why_down: None,
        }
    }

    #[inline(always)]
    pub fn submit(&mut self, id: CallId, calls: &mut Calls, encoder: &Encoder, now: CachedInstant) {
        self.meter.demand.update(|demand| demand + 1);
        match self.available.front() {
            Some(&connection) if self.waiting.is_empty() => {
                self.assign(connection, id, calls, encoder, now)
            }
            _ if self.connections_down == self.connections.len() => {
                calls.finish(id, Err(Failure::Unreachable))
            }
            _ if self.may_wait => self.waiting.push_back(id),
            _ => calls.finish(id, Err(Failure::PoolTimeout)),
        }
    }

    /// Moves waiting commands onto connections with a free slot.
    #[inline]
    pub fn dispatch(&mut self, calls: &mut Calls, encoder: &Encoder, now: CachedInstant) {
        while let Some(&connection) = self.available.front()
            && let Some(id) = self.waiting.pop_front()
        {
            self.assign(connection, id, calls, encoder, now);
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
        if connection.out.is_empty()
            && let Some(task) = &connection.task
        {
            task.wake_by_ref();
        }
        connection.append(&call.command, Some(id), call.asking, encoder, &self.meter);
        if let Some(companion) = encoder.companion(call.command) {
            self.meter.demand.update(|demand| demand + 1);
            connection.append(&companion, None, call.asking, encoder, &self.meter);
        }
        connection.in_flight += 1;
        if connection.in_flight == self.pipeline {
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
            if connection.in_flight == self.pipeline {
                self.available.push_back(index);
            }
            connection.in_flight -= 1;
        }
        expected.call
    }

    pub fn connected(&mut self, index: usize, task: Waker) {
        let connection = &mut self.connections[index];
        self.connections_down -= usize::from(std::mem::take(&mut connection.down));
        connection.task = Some(task);
        self.available.push_back(index);
    }

    pub fn disconnected(&mut self, index: usize, calls: &mut Calls) {
        self.available.retain(|&connection| connection != index);
        let Connection { expected, down, .. } = std::mem::take(&mut self.connections[index]);
        self.connections[index].down = down;
        for id in expected.into_iter().filter_map(|expected| expected.call) {
            calls.finish(id, Err(Failure::ConnectionLost));
        }
    }

    /// Records a failed attempt to connect. If all connections are down, waiting commands fail.
    pub fn refused(&mut self, index: usize, calls: &mut Calls, now: CachedInstant) {
        self.connections_down +=
            usize::from(!std::mem::replace(&mut self.connections[index].down, true));
        if self.connections_down == self.connections.len() {
            for id in self.waiting.drain(..) {
                calls.0[id].stop_waiting(now);
                calls.finish(id, Err(Failure::Unreachable));
            }
        }
    }

    /// Times out overdue commands. Returns when to check next, and whether a command in flight
    /// timed out. Such a command keeps its slot until it is answered.
    pub fn expire(
        &mut self,
        calls: &mut Calls,
        settings: &Settings,
        now: CachedInstant,
    ) -> (CachedInstant, bool) {
        let soonest = if self.may_wait {
            settings.pool_timeout.min(settings.timeout)
        } else {
            settings.timeout
        };
        let mut next = now + soonest;
        let mut unanswered = false;
        let mut is_overdue = |deadline: CachedInstant| {
            next = if deadline > now { next.min(deadline) } else { next };
            deadline <= now
        };
        while let Some(&id) = self.waiting.front()
            && is_overdue(calls.0[id].since + settings.pool_timeout)
        {
            self.waiting.pop_front();
            calls.0[id].stop_waiting(now);
            calls.finish(id, Err(Failure::PoolTimeout));
        }
        for connection in &mut self.connections {
            for expected in &mut connection.expected {
                let Some(id) = expected.call else { continue };
                if !is_overdue(calls.0[id].since + settings.timeout) {
                    break;
                }
                expected.call = None;
                unanswered = true;
                calls.finish(id, Err(Failure::Timeout));
            }
        }
        (next, unanswered)
    }
}

impl Connection {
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

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Per node.
    pub connections: u32,
    pub pipeline: u32,
    pub pool_timeout: Duration,
    pub timeout: Duration,
    /// False for hotshard's own housekeeping, which no limit or fault of the link applies to.
    pub crosses_link: bool,
}
