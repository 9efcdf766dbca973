//! One command from an app to a node: through the breaker, and onto the request's journey.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use smallvec::SmallVec;

use super::circuit_breaker::{Pass, Target};
use super::{App, Journey, Unserved};
use crate::client::{Command, NodeId, Pending, Reply};
use crate::keyspace::Key;
use crate::os::clock::Moment;

type Called = Result<Reply, Unserved>;

struct Call<'a> {
    app: &'a App,
    key: Key,
    began: Moment,
    /// Absent if the breaker was open.
    sent: Option<(Pass, Pending<'a>)>,
}

struct Awaited<'a, 'j>(Call<'a>, &'j mut Journey);

impl Future for Awaited<'_, '_> {
    type Output = Called;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Called> {
        let Self(Call { app, key, began, sent }, journey) = self.get_mut();
        let Some((pass, pending)) = sent else { return Poll::Ready(Err(Unserved::Shed)) };
        let answer = ready!(Pin::new(pending).poll(cx));
        app.tell_breaker(*pass, answer.reply.is_ok());
        let spent = Moment::recent().since(*began);
        let waited = answer.waited.min(spent);
        journey.pool += waited;
        journey.redis += spent - waited;
        journey.commands += 1;
        let reply = answer.reply?;
        app.lookout.note_answer(*key);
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
        journey: &mut Journey,
    ) -> impl Future<Output = Called> {
        Awaited(self.send(node, command), journey)
    }

    #[inline]
    pub(super) fn call_primary(
        &self,
        command: Command,
        journey: &mut Journey,
    ) -> impl Future<Output = Called> {
        self.call(self.host.router.primary(command.place), command, journey)
    }

    /// Sends all at once and waits for all. Fails if any does.
    pub(super) async fn call_all(
        &self,
        commands: impl Iterator<Item = (NodeId, Command)>,
        journey: &mut Journey,
        mut read: impl FnMut(Reply),
    ) -> Result<(), Unserved> {
        let calls: SmallVec<[_; 4]> =
            commands.map(|(node, command)| self.send(node, command)).collect();
        let mut outcome = Ok(());
        for call in calls {
            // They wait side by side, so each is charged only the time after the one before.
            let call = Call { began: Moment::recent(), ..call };
            outcome = outcome.and(Awaited(call, journey).await.map(&mut read));
        }
        outcome
    }

    /// Runs a command that must not be lost or doubled unnoticed.
    pub(super) async fn change_number(&self, command: Command, journey: &mut Journey) -> Called {
        let called = self.call_primary(command, journey).await;
        journey.unknown += u16::from(called.is_err_and(Unserved::is_unanswered));
        self.host.keep_expiry(command, called);
        called
    }

    /// Sends a command whose answer nobody waits for.
    pub(super) fn send_and_forget(&self, command: Command) {
        drop(self.client.send(self.host.router.primary(command.place), command));
    }

    #[inline(always)]
    fn send(&self, node: NodeId, command: Command) -> Call<'_> {
        let pass = self.pass_breaker(Target::Node(node as u16)).ok();
        let sent = pass.map(|pass| (pass, self.client.send(node, command)));
        Call { app: self, key: command.place.key, began: Moment::recent(), sent }
    }
}
