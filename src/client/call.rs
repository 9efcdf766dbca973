//! One command, from when it is queued until its sender has the answer.

use std::task::{Context, Poll};

use slab::Slab;

use super::{Command, Failure, Reply};
use crate::base::runtime::tasks::LocalWaker;
use crate::base::runtime::{CachedInstant, Spent};

pub(super) type CallId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Answer {
    /// Never [`Reply::Error`], which is a [`Failure`].
    pub reply: Result<Reply, Failure>,
    /// The time spent waiting for a free slot in the pool.
    pub waited: Spent,
    /// How often a write was lost with its connection, and so may have run, before this answer.
    pub lost: u8,
}

pub(super) struct Call {
    pub command: Command,
    /// When its current stage, waiting or in flight, began.
    pub since: CachedInstant,
    pub waited: Spent,
    pub redirects: u8,
    pub lost: u8,
    /// Whether it has yet to be given a connection, which must be a new one.
    pub needs_new_connection: bool,
    /// Whether it follows an ASK redirect.
    pub asking: bool,
    progress: Progress,
}

enum Progress {
    Open(Option<LocalWaker>),
    Done(Result<Reply, Failure>),
    /// Its sender no longer waits for it.
    Abandoned,
}

/// A call stays until both its queue and its sender are done with it, so its id is never reused
/// early and no reply goes to another request.
#[derive(Default)]
pub(super) struct Calls(pub Slab<Call>);

impl Calls {
    #[inline(always)]
    pub fn open(
        &mut self,
        command: Command,
        needs_new_connection: bool,
        now: CachedInstant,
    ) -> CallId {
        let progress = Progress::Open(None);
        self.0.insert(Call {
            command,
            since: now,
            waited: Spent::ZERO,
            redirects: 0,
            lost: 0,
            needs_new_connection,
            asking: false,
            progress,
        })
    }

    /// The call must be in no queue.
    #[inline(always)]
    pub fn finish(&mut self, id: CallId, reply: Result<Reply, Failure>) {
        match std::mem::replace(&mut self.0[id].progress, Progress::Done(reply)) {
            Progress::Open(Some(waker)) => waker.wake(),
            Progress::Abandoned => drop(self.0.remove(id)),
            Progress::Open(None) | Progress::Done(_) => {}
        }
    }

    #[inline(always)]
    pub fn poll(&mut self, id: CallId, cx: &Context<'_>) -> Poll<Answer> {
        let call = &mut self.0[id];
        if let Progress::Done(reply) = call.progress {
            let Call { waited, lost, .. } = *call;
            self.0.remove(id);
            return Poll::Ready(Answer { reply, waited, lost });
        }
        call.progress = Progress::Open(Some(LocalWaker::of(cx)));
        Poll::Pending
    }

    pub fn is_done(&self, id: CallId) -> bool {
        matches!(self.0[id].progress, Progress::Done(_))
    }

    pub fn abandon(&mut self, id: CallId) {
        if let Progress::Done(_) = std::mem::replace(&mut self.0[id].progress, Progress::Abandoned)
        {
            self.0.remove(id);
        }
    }
}

impl Call {
    #[inline]
    pub fn stop_waiting(&mut self, now: CachedInstant) {
        if now > self.since {
            self.waited += now.since(self.since);
            self.since = now;
        }
    }
}
