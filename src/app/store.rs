//! Reads and writes in Redis, over whatever layout a key has.

use std::time::Duration;

use smallvec::SmallVec;

use super::circuit_breaker::{Pass, Target};
use super::{App, Journey, Unserved, lifetime};
use crate::client::{Answer, Command, Failure, NodeId, Op, Pending, Reply};
use crate::keyspace::{Key, Stamp};
use crate::os::clock::Moment;
use crate::scenario::{Kind, Rebuild};

#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub version: u64,
    /// Empty but for a string.
    pub stamp: Stamp,
}

/// What has been read of a key's pieces so far.
#[derive(Clone, Copy, Default)]
struct Pieces {
    oldest: Option<Stamp>,
    sum: i64,
    found: u16,
}

impl Pieces {
    #[inline]
    fn add(&mut self, kind: Kind, reply: Reply) {
        self.found += u16::from(!matches!(reply, Reply::Nil | Reply::Array(0)));
        match (kind, reply) {
            (Kind::String, Reply::Bulk(bulk)) => {
                let stamp = Stamp::read(bulk.head());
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
    }
}

impl App {
    /// Reads one copy of `key`. A string is as old as its oldest part, and missing if any part is.
    #[inline]
    pub(super) async fn get(
        &self,
        key: Key,
        journey: &mut Journey,
    ) -> Result<Option<Value>, Unserved> {
        let (group, layout) = (self.keyspace().group(key), self.keyspace().layout(key));
        let op = if group.kind == Kind::Custom { Op::Read } else { Op::Get };
        let (copy, first) = (self.pick(layout.copies), self.pick(layout.parts));
        let mut pieces = Pieces::default();
        if layout.parts_read == 1 {
            let place = layout.place(key, copy, first);
            pieces.add(group.kind, self.call(self.reader_of(place), op.on(place), journey).await?);
        } else {
            let places = (0..layout.parts_read)
                .map(|part| layout.place(key, copy, (first + part) % layout.parts));
            let commands = places.map(|place| (self.reader_of(place), op.on(place)));
            Box::pin(self.call_all(commands, journey, |reply| pieces.add(group.kind, reply)))
                .await?;
        }
        let stamp = pieces.oldest.unwrap_or_default();
        let (version, needed) = match group.kind {
            Kind::String | Kind::Custom => (stamp.version(), layout.parts_read),
            Kind::Counter => (pieces.sum.max(0) as u64, 1),
            Kind::Stock => (group.units.unwrap_or(0).saturating_sub_signed(pieces.sum), 1),
        };
        Ok((pieces.found >= needed).then_some(Value { version, stamp }))
    }

    /// The command that stores `version` of a string.
    #[inline]
    pub(super) fn set(&self, key: Key, version: u64) -> Op {
        let mitigation = &self.host.fleet.mitigation;
        let life = self
            .keyspace()
            .group(key)
            .ttl
            .map(|ttl| lifetime(ttl, mitigation.ttl_jitter, self.luck()));
        let stamp = Stamp::new(version, life.map(|life| self.host.elapsed() + life));
        Op::Set(
            stamp,
            life.filter(|_| mitigation.rebuild != Some(Rebuild::LogicalExpiry)).map(Duration::into),
        )
    }

    /// Applies `op` to every piece of `key`, and ends with the last of them.
    #[inline]
    pub(super) async fn write_all(
        &self,
        key: Key,
        op: Op,
        journey: &mut Journey,
    ) -> Result<(), Unserved> {
        let layout = self.keyspace().layout(key);
        if layout.pieces() == 1 {
            return self.call_primary(op.on(layout.place(key, 0, 0)), journey).await.map(drop);
        }
        let commands =
            layout.places(key).map(|place| (self.host.router.primary(place), op.on(place)));
        Box::pin(self.call_all(commands, journey, drop)).await
    }

    /// Runs a command that must not be lost or doubled unnoticed.
    pub(super) async fn change_number(
        &self,
        command: Command,
        journey: &mut Journey,
    ) -> Result<Reply, Unserved> {
        let (began, (pass, pending)) =
            (Moment::recent(), self.send(self.host.router.primary(command.place), command)?);
        // Counted in advance, because the app may crash before it hears.
        journey.unknown += 1;
        let answer = pending.await;
        journey.unknown -= u32::from(!answer.reply.is_err_and(Failure::may_have_run));
        self.settle(command.place.key, pass, answer, began, journey)
    }

    #[inline]
    pub(super) fn call_primary(
        &self,
        command: Command,
        journey: &mut Journey,
    ) -> impl Future<Output = Result<Reply, Unserved>> {
        self.call(self.host.router.primary(command.place), command, journey)
    }

    /// Sends a command whose answer nobody waits for.
    pub(super) fn send_and_forget(&self, command: Command) {
        drop(self.client.send(self.host.router.primary(command.place), command));
    }

    #[inline]
    pub(super) async fn call(
        &self,
        node: NodeId,
        command: Command,
        journey: &mut Journey,
    ) -> Result<Reply, Unserved> {
        let (began, (pass, pending)) = (Moment::recent(), self.send(node, command)?);
        self.settle(command.place.key, pass, pending.await, began, journey)
    }

    /// Sends all at once and waits for all. Fails if any does.
    async fn call_all(
        &self,
        commands: impl Iterator<Item = (NodeId, Command)>,
        journey: &mut Journey,
        mut read: impl FnMut(Reply),
    ) -> Result<(), Unserved> {
        let sent: SmallVec<[_; 16]> =
            commands.map(|(node, command)| (command.place.key, self.send(node, command))).collect();
        let mut outcome = Ok(());
        for (key, sent) in sent {
            let began = Moment::recent();
            let reply = match sent {
                Ok((pass, pending)) => self.settle(key, pass, pending.await, began, journey),
                Err(shed) => Err(shed),
            };
            outcome = outcome.and(reply.map(&mut read));
        }
        outcome
    }

    #[inline]
    fn send(&self, node: NodeId, command: Command) -> Result<(Pass, Pending<'_>), Unserved> {
        Ok((self.pass_breaker(Target::Node(node))?, self.client.send(node, command)))
    }

    #[inline]
    fn settle(
        &self,
        key: Key,
        pass: Pass,
        answer: Answer,
        began: Moment,
        journey: &mut Journey,
    ) -> Result<Reply, Unserved> {
        self.tell_breaker(pass, answer.reply.is_ok());
        let spent = Moment::recent() - began;
        let waited = answer.waited.min(spent);
        journey.pool += waited;
        journey.redis += spent - waited;
        journey.commands += 1;
        let reply = answer.reply?;
        self.lookout.note_answer(key);
        Ok(reply)
    }
}
