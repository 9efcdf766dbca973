//! The requests that a worker has in flight.
//!
//! A tokio task for each would cost an allocation and a trip through the scheduler, even for a
//! request that L1 answers at once. Here a request reuses the slot of one that has ended, and
//! is polled immediately. There is no cap: one would let stalled hot requests starve bystanders.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::hint::black_box;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Wake, Waker};

const PREFETCH: usize = 16;

thread_local! {
    /// The task being polled, and the address that tells its waker from any other.
    static POLLING: Cell<(u32, usize)> = const { Cell::new((0, usize::MAX)) };
    /// Wakes from this thread.
    static LOCAL_WAKES: RefCell<WakeQueue> = const { RefCell::new(WakeQueue::EMPTY) };
}

/// A thread has at most one at a time.
pub struct Tasks<F> {
    tasks: Vec<Task<F>>,
    /// Last in, first out, so that the slots in use stay in the CPU's cache.
    vacant: Vec<u32>,
    woken: VecDeque<u32>,
    /// Wakes through a [`Waker`], which may come from any thread.
    remote: Arc<Mutex<WakeQueue>>,
}

struct Task<F> {
    future: Pin<Box<Option<F>>>,
    waker: Waker,
}

/// A [`Waker`] that stays on its thread, and so needs no atomic operation to wake one of [`Tasks`].
pub struct LocalWaker(WakeTarget, PhantomData<*const ()>);

enum WakeTarget {
    Task(u32),
    Other(Waker),
}

impl LocalWaker {
    #[inline]
    pub fn of(cx: &Context<'_>) -> Self {
        let (task, waker) = POLLING.get();
        let is_task = cx.waker().data().addr() == waker;
        Self(
            if is_task { WakeTarget::Task(task) } else { WakeTarget::Other(cx.waker().clone()) },
            PhantomData,
        )
    }

    #[inline]
    pub fn wake(self) {
        match self.0 {
            WakeTarget::Task(task) => LOCAL_WAKES.with_borrow_mut(|queue| queue.push(task)),
            WakeTarget::Other(waker) => waker.wake(),
        }
    }
}

struct WakeQueue {
    woken: VecDeque<u32>,
    owner: Option<Waker>,
}

impl WakeQueue {
    const EMPTY: Self = Self { woken: VecDeque::new(), owner: None };

    #[inline]
    fn push(&mut self, task: u32) {
        self.woken.push_back(task);
        if let Some(owner) = self.owner.take() {
            owner.wake();
        }
    }

    fn collect(&mut self, woken: &mut VecDeque<u32>, cx: &Context<'_>) {
        woken.append(&mut self.woken);
        self.owner = woken.is_empty().then(|| cx.waker().clone());
    }
}

struct TaskWaker {
    task: u32,
    queue: Arc<Mutex<WakeQueue>>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        lock(&self.queue).push(self.task);
    }
}

impl<F> Default for Tasks<F> {
    fn default() -> Self {
        LOCAL_WAKES.set(WakeQueue::EMPTY);
        Self {
            tasks: Vec::new(),
            vacant: Vec::new(),
            woken: VecDeque::new(),
            remote: Arc::new(WakeQueue::EMPTY.into()),
        }
    }
}

impl<F> Drop for Tasks<F> {
    fn drop(&mut self) {
        POLLING.set((0, usize::MAX));
    }
}

impl<F: Future<Output = ()>> Tasks<F> {
    #[inline]
    pub fn running(&self) -> usize {
        self.tasks.len() - self.vacant.len()
    }

    /// Starts the future that `make` returns, and polls it once.
    #[inline]
    pub fn start(&mut self, make: impl FnOnce() -> F) {
        let index = self.vacant.pop().unwrap_or_else(|| self.add_slot());
        self.tasks[index as usize].future.set(Some(make()));
        self.poll(index);
    }

    /// Polls one task that was woken. False if there is none.
    #[inline]
    pub fn resume(&mut self) -> bool {
        if self.woken.len().is_multiple_of(PREFETCH) {
            // Prefetch: reading them in a row overlaps their cache misses.
            for &index in self.woken.iter().take(PREFETCH) {
                black_box(self.tasks[index as usize].future.is_some());
            }
        }
        self.woken.pop_front().map(|index| self.poll(index)).is_some()
    }

    /// Collects the wakes for [`Self::resume`]. If there are none, the next one wakes `cx`.
    pub fn poll_woken(&mut self, cx: &Context<'_>) -> Poll<()> {
        lock(&self.remote).collect(&mut self.woken, cx);
        LOCAL_WAKES.with_borrow_mut(|queue| queue.collect(&mut self.woken, cx));
        if self.woken.is_empty() { Poll::Pending } else { Poll::Ready(()) }
    }

    #[inline]
    fn poll(&mut self, index: u32) {
        let Task { future, waker } = &mut self.tasks[index as usize];
        POLLING.set((index, waker.data().addr()));
        // An alarm can fire after the request that set it has ended.
        if let Some(running) = future.as_mut().as_pin_mut()
            && running.poll(&mut Context::from_waker(waker)).is_ready()
        {
            future.set(None);
            self.vacant.push(index);
        }
    }

    #[cold]
    fn add_slot(&mut self) -> u32 {
        let task = self.tasks.len() as u32;
        let waker = Arc::new(TaskWaker { task, queue: self.remote.clone() }).into();
        self.tasks.push(Task { future: Box::pin(None), waker });
        task
    }
}

fn lock(queue: &Mutex<WakeQueue>) -> MutexGuard<'_, WakeQueue> {
    queue.lock().expect("nothing panics while it holds the queue")
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use super::*;

    #[test]
    fn either_kind_of_waker_resumes_a_task_and_its_slot_is_reused() {
        let wakers = Cell::new(None);
        let cx = Context::from_waker(Waker::noop());
        let mut tasks = Tasks::default();
        for remote in [false, true, false] {
            let wakers = &wakers;
            let mut polls = 0;
            tasks.start(|| {
                poll_fn(move |cx| {
                    wakers.set(Some((LocalWaker::of(cx), cx.waker().clone())));
                    polls += 1;
                    if polls == 1 { Poll::Pending } else { Poll::Ready(()) }
                })
            });
            assert_eq!((tasks.poll_woken(&cx), tasks.running()), (Poll::Pending, 1));
            match wakers.take().unwrap() {
                (_, waker) if remote => std::thread::spawn(|| waker.wake()).join().unwrap(),
                (local, _) => local.wake(),
            }
            assert!(tasks.poll_woken(&cx).is_ready() && tasks.resume() && !tasks.resume());
        }
        assert_eq!((tasks.running(), tasks.tasks.len()), (0, 1));
    }
}
