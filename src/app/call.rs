//! One command from an app to a node: checked by the breaker, and added to the request's timings.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use smallvec::SmallVec;

use super::circuit_breaker::{Callee, Permit};
use super::{App, RequestError, Timings};
use crate::base::runtime::CachedInstant;
use crate::client::{Command, NodeId, Pending, Reply};
use crate::workload::keyspace::Key;

type CallResult = Result<Reply, RequestError>;

struct Call<'a> {
    app: &'a App,
    key: Key,
    began: CachedInstant,
    /// Absent if the breaker was open.
    sent: Option<(Permit, Pending<'a>)>,
}

struct Awaited<'a, 't>(Call<'a>, &'t mut Timings);

impl Future for Awaited<'_, '_> {
    type Output = CallResult;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<CallResult> {
        let Self(Call { app, key, began, sent }, timings) = self.get_mut();
        let Some((permit, pending)) = sent else { return Poll::Ready(Err(RequestError::Shed)) };
        let answer = ready!(Pin::new(pending).poll(cx));
        app.record_in_breaker(*permit, answer.reply.is_ok());
        let spent = CachedInstant::recent().since(*began);
        let waited = answer.waited.min(spent);
        timings.pool += waited;
        timings.redis += spent - waited;
        timings.commands += 1;
        timings.unknown += u16::from(answer.lost);
        let reply = answer.reply?;
        app.detector.note_answer(*key);
        Poll::Ready(Ok(reply))
    }
}

impl App {
    /// Sends at once, whether or not the answer is awaited.
    #[inline(always)]
    pub(super) fn call(
        &self,
        node: NodeId,
        command: Command,
        timings: &mut Timings,
    ) -> impl Future<Output = CallResult> {
        Awaited(self.send(node, command, timings.commands == 0), timings)
    }

    #[inline]
    pub(super) fn call_primary(
        &self,
        command: Command,
        timings: &mut Timings,
    ) -> impl Future<Output = CallResult> {
        self.call(self.client.primary(command.redis_key), command, timings)
    }

    /// Sends all at once and waits for all. Fails if any does.
    pub(super) async fn call_all(
        &self,
        commands: impl Iterator<Item = (NodeId, Command)>,
        timings: &mut Timings,
        mut read: impl FnMut(Reply),
    ) -> Result<(), RequestError> {
        let mut nodes = SmallVec::<NodeId, 4>::new();
        let send = |(node, command)| {
            let is_first = timings.commands == 0 && !nodes.contains(&node);
            nodes.extend(is_first.then_some(node));
            self.send(node, command, is_first)
        };
        let calls: SmallVec<_, 4> = commands.map(send).collect();
        let mut outcome = Ok(());
        for call in calls {
            // They run concurrently, so each is charged only the time since the previous one.
            let call = Call { began: CachedInstant::recent(), ..call };
            outcome = outcome.and(Awaited(call, timings).await.map(&mut read));
        }
        outcome
    }

    /// Runs a non-idempotent command, and counts it as unknown if it gets no answer.
    pub(super) async fn change_number(
        &self,
        command: Command,
        timings: &mut Timings,
    ) -> CallResult {
        let result = self.call_primary(command, timings).await;
        timings.unknown += u16::from(result.is_err_and(RequestError::is_unanswered));
        self.thread.renewals.iter().for_each(|it| it.note(&self.thread.router, command, result));
        result
    }

    /// Sends a command whose answer nobody waits for.
    pub(super) fn send_and_forget(&self, command: Command) {
        drop(self.client.send(self.client.primary(command.redis_key), command));
    }

    #[inline]
    pub(super) fn breaker_permit(&self, callee: Callee) -> Result<Permit, RequestError> {
        match &self.breakers {
            Some(breakers) => {
                breakers.admit(callee, CachedInstant::recent()).ok_or(RequestError::Shed)
            }
            None => Ok(Permit { callee, probe: false }),
        }
    }

    #[inline]
    pub(super) fn record_in_breaker(&self, permit: Permit, ok: bool) {
        if let Some(breakers) = &self.breakers {
            breakers.record(permit, ok, CachedInstant::recent());
        }
    }

    #[inline(always)]
    fn send(&self, node: NodeId, command: Command, is_first: bool) -> Call<'_> {
        let permit = self.breaker_permit(Callee::Node(node as u16)).ok();
        let sent =
            permit.map(|permit| (permit, self.client.send_in_request(node, command, is_first)));
        Call { app: self, key: command.redis_key.key, began: CachedInstant::recent(), sent }
    }
}
