//! The requests that a worker has under way.
//!
//! A tokio task for each would cost an allocation and a trip through the scheduler, even for a
//! request that L1 answers at once. Here a request starts in the place of one that has ended, and
//! is polled on the spot. There is no cap: one would let stalled hot requests starve bystanders.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Wake, Waker};

pub struct Tasks<F> {
    tasks: Vec<Task<F>>,
    /// Last in, first out, so that the places in use stay in the CPU's cache.
    vacant: Vec<usize>,
    woken: VecDeque<usize>,
    inbox: Arc<Mutex<Inbox>>,
}

struct Task<F> {
    future: Pin<Box<Option<F>>>,
    waker: Waker,
}

/// Wakes come from other threads too, by way of the origin's pool.
#[derive(Default)]
struct Inbox {
    woken: VecDeque<usize>,
    owner: Option<Waker>,
}

struct Bell {
    task: usize,
    inbox: Arc<Mutex<Inbox>>,
}

impl Wake for Bell {
    #[inline]
    fn wake(self: Arc<Self>) {
        let mut inbox = lock(&self.inbox);
        inbox.woken.push_back(self.task);
        if let Some(owner) = inbox.owner.take() {
            owner.wake();
        }
    }
}

impl<F: Future> Tasks<F> {
    pub fn new() -> Self {
        Self {
            tasks: Vec::new(),
            vacant: Vec::new(),
            woken: VecDeque::new(),
            inbox: Arc::default(),
        }
    }

    #[inline]
    pub fn running(&self) -> usize {
        self.tasks.len() - self.vacant.len()
    }

    /// Starts the future that `make` returns, and gives its output if it ends at once.
    #[inline]
    pub fn start(&mut self, make: impl FnOnce() -> F) -> Option<F::Output> {
        let index = self.vacant.pop().unwrap_or_else(|| self.add_place());
        self.tasks[index].future.set(Some(make()));
        self.poll(index)
    }

    /// Polls one task that was woken. `Pending` if there is none.
    #[inline]
    pub fn resume(&mut self) -> Poll<Option<F::Output>> {
        self.woken.pop_front().map_or(Poll::Pending, |index| Poll::Ready(self.poll(index)))
    }

    /// Collects the wakes for [`Self::resume`]. If there are none, the next one wakes `cx`.
    pub fn poll_woken(&mut self, cx: &Context<'_>) -> Poll<()> {
        let mut inbox = lock(&self.inbox);
        self.woken.append(&mut inbox.woken);
        inbox.owner = self.woken.is_empty().then(|| cx.waker().clone());
        if self.woken.is_empty() { Poll::Pending } else { Poll::Ready(()) }
    }

    #[inline]
    fn poll(&mut self, index: usize) -> Option<F::Output> {
        let Task { future, waker } = &mut self.tasks[index];
        // An alarm can ring after the request that set it has ended.
        let Poll::Ready(output) =
            future.as_mut().as_pin_mut()?.poll(&mut Context::from_waker(waker))
        else {
            return None;
        };
        future.set(None);
        self.vacant.push(index);
        Some(output)
    }

    #[cold]
    fn add_place(&mut self) -> usize {
        let bell = Bell { task: self.tasks.len(), inbox: self.inbox.clone() };
        self.tasks.push(Task { future: Box::pin(None), waker: Arc::new(bell).into() });
        self.tasks.len() - 1
    }
}

#[inline]
fn lock(inbox: &Mutex<Inbox>) -> MutexGuard<'_, Inbox> {
    inbox.lock().expect("nothing panics while it holds the inbox")
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[test]
    fn a_task_ends_when_it_is_woken_and_its_place_is_used_again() {
        let (mut tasks, cx) = (Tasks::new(), Context::from_waker(Waker::noop()));
        for round in 0..3 {
            let (sender, receiver) = oneshot::channel();
            assert_eq!(tasks.start(|| receiver), None);
            assert_eq!((tasks.poll_woken(&cx), tasks.running()), (Poll::Pending, 1));
            sender.send(round).unwrap();
            assert_eq!(tasks.poll_woken(&cx), Poll::Ready(()));
            assert_eq!(tasks.resume(), Poll::Ready(Some(Ok(round))));
        }
        assert_eq!((tasks.running(), tasks.tasks.len()), (0, 1));
    }
}
