//! Reads and writes in Redis, over whatever layout a key has.

use std::time::Duration;

use super::{App, RequestError, Timings, boxed, lifetime};
use crate::client::{Command, NodeId, Op, Reply};
use crate::scenario::{Kind, Rebuild};
use crate::workload::keyspace::{Key, Stamp};

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub version: u64,
    /// Empty unless the key is a string.
    pub stamp: Stamp,
}

/// What has been read of a key's pieces so far.
#[derive(Clone, Copy, Default)]
struct Pieces {
    oldest: Option<Stamp>,
    sum: i64,
    bytes: u32,
    found: u16,
}

impl Pieces {
    #[inline(always)]
    fn with(mut self, reply: Reply, kind: Kind) -> Self {
        self.found += u16::from(!matches!(reply, Reply::Nil | Reply::Array { len: 0, .. }));
        self.bytes = self.bytes.saturating_add(reply.bytes() as u32);
        match (kind, reply) {
            (Kind::String, Reply::Bulk(bulk)) => {
                let stamp = Stamp::read(&bulk.head());
                self.oldest = self
                    .oldest
                    .filter(|oldest| oldest.version() <= stamp.version())
                    .or(Some(stamp));
            }
            (Kind::Counter | Kind::Stock, Reply::Bulk(bulk)) => {
                self.sum += bulk.number().unwrap_or(0)
            }
            _ => {}
        }
        self
    }
}

impl App {
    /// Reads one copy of `key`. A string is as old as its oldest part, and missing if any part is.
    #[inline]
    pub(super) fn get(
        &self,
        key: Key,
        timings: &mut Timings,
    ) -> impl Future<Output = Result<Option<Value>, RequestError>> {
        async move {
            let pieces = if self.keyspace().layout(key).parts_read == 1 {
                let (node, command) = self.read_command(key, self.pick_start(key), 0);
                let reply = self.call(node, command, timings).await?;
                Pieces::default().with(reply, self.keyspace().group(key).kind)
            } else {
                boxed(|| self.get_parts(key, timings)).await?
            };
            timings.value_bytes = pieces.bytes;
            Ok(self.value_of(key, pieces))
        }
    }

    /// The command that stores `version` of a string.
    #[inline]
    pub(super) fn set(&self, key: Key, version: u64) -> Op {
        let mitigation = &self.fleet.mitigation;
        let life = self
            .keyspace()
            .group(key)
            .ttl
            .map(|ttl| lifetime(ttl, mitigation.ttl_jitter, self.uniform()));
        let stamp = Stamp::new(version, life.map(|life| self.thread.elapsed() + life));
        Op::Set(
            stamp,
            life.filter(|_| mitigation.rebuild != Some(Rebuild::LogicalExpiry)).map(Duration::into),
        )
    }

    /// Applies `op` to every piece of `key`, and waits for all.
    #[inline]
    pub(super) fn write_all(
        &self,
        key: Key,
        op: Op,
        timings: &mut Timings,
    ) -> impl Future<Output = Result<(), RequestError>> {
        async move {
            let layout = self.keyspace().layout(key);
            if layout.pieces() == 1 {
                return self
                    .call_primary(op.on(layout.redis_key(key, 0, 0)), timings)
                    .await
                    .map(drop);
            }
            let commands = layout
                .redis_keys(key)
                .map(move |redis_key| (self.client.primary(redis_key), op.on(redis_key)));
            boxed(|| self.call_all(commands, timings, drop)).await
        }
    }

    async fn get_parts(&self, key: Key, timings: &mut Timings) -> Result<Pieces, RequestError> {
        let mut pieces = Pieces::default();
        let kind = self.keyspace().group(key).kind;
        let reads = self.read_commands(key);
        self.call_all(reads, timings, |reply| pieces = pieces.with(reply, kind)).await?;
        Ok(pieces)
    }

    /// The commands that read one copy of `key`, each with its node.
    pub(super) fn read_commands(&self, key: Key) -> impl Iterator<Item = (NodeId, Command)> {
        let start = self.pick_start(key);
        let parts = self.keyspace().layout(key).parts_read;
        (0..parts).map(move |step| self.read_command(key, start, step))
    }

    /// A random copy, and a random part of it to start reading from.
    #[inline(always)]
    fn pick_start(&self, key: Key) -> (u16, u16) {
        let layout = self.keyspace().layout(key);
        (self.pick(layout.copies), self.pick(layout.parts))
    }

    #[inline(always)]
    fn read_command(&self, key: Key, (copy, first): (u16, u16), step: u16) -> (NodeId, Command) {
        let layout = self.keyspace().layout(key);
        let part = first + step;
        let redis_key = layout.redis_key(key, copy, part.checked_sub(layout.parts).unwrap_or(part));
        let op = if self.keyspace().group(key).kind == Kind::Custom { Op::Read } else { Op::Get };
        (self.reader_of(redis_key), op.on(redis_key))
    }

    #[inline(always)]
    fn value_of(&self, key: Key, pieces: Pieces) -> Option<Value> {
        let group = self.keyspace().group(key);
        let stamp = pieces.oldest.unwrap_or_default();
        let (version, needed) = match group.kind {
            Kind::String | Kind::Custom => {
                (stamp.version(), self.keyspace().layout(key).parts_read)
            }
            Kind::Counter => (pieces.sum.max(0) as u64, 1),
            Kind::Stock => (group.units.unwrap_or(0).saturating_sub_signed(pieces.sum), 1),
        };
        (pieces.found >= needed).then_some(Value { version, stamp })
    }
}
