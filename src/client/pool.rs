//! One client's connections to one node, and the commands that wait for room on them.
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
    /// The lines that are up and not full, in turn.
    with_room: VecDeque<usize>,
    waiting: VecDeque<CallId>,
    connections_down: usize,
    pipeline: u32,
    may_wait: bool,
    pub meter: Rc<Meter>,
    /// Why the last connection that failed to open did.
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
    used: u32,
    /// Whether the last attempt to connect failed.
    down: bool,
}

pub(super) struct Expected {
    /// Absent once it has timed out, and for a command that only goes with another.
    call: Option<CallId>,
    takes_room: bool,
    pub request_size: u32,
}

impl Pool {
    pub fn new(settings: &Settings, meter: Rc<Meter>) -> Self {
        let connections = (0..settings.connections).map(|_| Connection::default()).collect();
        let (with_room, waiting) = Default::default();
        let (pipeline, may_wait) = (settings.pipeline, !settings.pool_timeout.is_zero());
        Self {
            connections,
            with_room,
            waiting,
            connections_down: 0,
            pipeline,
            may_wait,
            meter,
            why_down: None,
        }
    }

    #[inline(always)]
    pub fn submit(&mut self, id: CallId, calls: &mut Calls, encoder: &Encoder, now: CachedInstant) {
        self.meter.demand.update(|demand| demand + 1);
        match self.with_room.front() {
            Some(&connection) if self.waiting.is_empty() => {
                self.put_on(connection, id, calls, encoder, now)
            }
            _ if self.connections_down == self.connections.len() => {
                calls.finish(id, Err(Failure::Unreachable))
            }
            _ if self.may_wait => self.waiting.push_back(id),
            _ => calls.finish(id, Err(Failure::PoolTimeout)),
        }
    }

    /// Moves waiting commands onto the lines that have room.
    #[inline]
    pub fn dispatch(&mut self, calls: &mut Calls, encoder: &Encoder, now: CachedInstant) {
        while let Some(&connection) = self.with_room.front()
            && let Some(id) = self.waiting.pop_front()
        {
            self.put_on(connection, id, calls, encoder, now);
        }
    }

    /// `index` is the first of the lines with room.
    #[inline(always)]
    fn put_on(
        &mut self,
        index: usize,
        id: CallId,
        calls: &mut Calls,
        encoder: &Encoder,
        now: CachedInstant,
    ) {
        let (connection, call) = (&mut self.connections[index], &mut calls.0[id]);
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
        connection.used += 1;
        if connection.used == self.pipeline {
            self.with_room.pop_front();
        }
    }

    /// Gives the next batch to another line, once this one's has been taken for writing.
    pub fn pass_turn(&mut self, index: usize) {
        if self.with_room.front() == Some(&index) {
            self.with_room.rotate_left(1);
        }
    }

    /// Takes the oldest entry of a line, whose reply has come, and returns its call.
    #[inline(always)]
    pub fn answered(&mut self, index: usize) -> Option<CallId> {
        let connection = &mut self.connections[index];
        let expected = connection.expected.pop_front()?;
        if expected.takes_room {
            if connection.used == self.pipeline {
                self.with_room.push_back(index);
            }
            connection.used -= 1;
        }
        expected.call
    }

    pub fn connected(&mut self, index: usize, task: Waker) {
        let connection = &mut self.connections[index];
        self.connections_down -= usize::from(std::mem::take(&mut connection.down));
        connection.task = Some(task);
        self.with_room.push_back(index);
    }

    pub fn disconnected(&mut self, index: usize, calls: &mut Calls) {
        self.with_room.retain(|&connection| connection != index);
        let Connection { expected, down, .. } = std::mem::take(&mut self.connections[index]);
        self.connections[index].down = down;
        for id in expected.into_iter().filter_map(|expected| expected.call) {
            calls.finish(id, Err(Failure::ConnectionLost));
        }
    }

    /// Notes that a line could not connect. With none left, waiting would be in vain.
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

    /// Times out what is overdue. Returns the earliest that anything else can be, and whether a
    /// command in flight timed out. Such a command keeps its room until it is answered.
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
        let (mut next, mut unanswered) = (now + soonest, false);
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
                (expected.call, unanswered) = (None, true);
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
            self.expected.push_back(Expected { call: None, takes_room: false, request_size: 0 });
        }
        encoder.encode(command, &mut self.out);
        let request_size = (self.out.len() - start) as u32;
        self.expected.push_back(Expected { call, takes_room: call.is_some(), request_size });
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
