//! The worker threads of one trial, started and stopped by the main thread.

use std::rc::Rc;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot, watch};

use super::context::{WorkerContext, WorkerOutput};
use super::stats::{Tick, TickStats};
use super::worker::Worker;
use crate::base::runtime::{CachedInstant, clock};
use crate::client;
use crate::workload::keyspace::Keyspace;

/// How long requests in flight may take to end when a trial is stopped early.
const GRACE: Duration = Duration::from_secs(1);
/// How long late fills, refreshes and the return of unsold quotas may take after a trial.
const WIND_DOWN: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("cannot start a generator thread; lower --threads")]
    NoThread,
    #[error(transparent)]
    Redis(#[from] client::Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Signal {
    Wait,
    Start(CachedInstant),
    Stop,
}

pub struct WorkerPool {
    signal: watch::Sender<Signal>,
    threads: Vec<JoinHandle<Option<WorkerOutput>>>,
}

impl WorkerPool {
    /// Divides `apps` among `threads` workers, and returns once all are connected. The channel of
    /// tick statistics closes when the last worker ends.
    pub async fn start(
        context: &Arc<WorkerContext>,
        apps: &[u32],
        threads: usize,
    ) -> Result<(Self, mpsc::UnboundedReceiver<(Tick, TickStats)>), WorkerError> {
        let (sender, stats) = mpsc::unbounded_channel();
        let mut pool = Self { signal: watch::Sender::new(Signal::Wait), threads: Vec::new() };
        let mut readiness = Vec::new();
        for index in 0..threads {
            let apps = apps.iter().copied().skip(index).step_by(threads).collect();
            let (ready, connected) = oneshot::channel();
            let context = context.clone();
            let sender = sender.clone();
            let signal = pool.signal.subscribe();
            let body =
                move || clock::block_on(work(context, apps, sender, ready, signal)).ok().flatten();
            pool.threads.push(
                thread::Builder::new()
                    .name(format!("worker-{index}"))
                    .spawn(body)
                    .map_err(|_| WorkerError::NoThread)?,
            );
            readiness.push(connected);
        }
        for connected in readiness {
            connected.await.map_err(|_| WorkerError::NoThread)??;
        }
        Ok((pool, stats))
    }

    pub fn begin(&self, start: CachedInstant) {
        self.signal.send_replace(Signal::Start(start));
    }

    pub fn stop(&self) {
        self.signal.send_replace(Signal::Stop);
    }

    /// Call it once the channel of tick statistics has closed.
    pub fn join(self, keyspace: &Keyspace) -> WorkerOutput {
        let join = |thread: JoinHandle<_>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        let mut sum = WorkerOutput::new(keyspace);
        self.threads.into_iter().filter_map(join).for_each(|output| sum.add(&output));
        sum
    }
}

async fn work(
    context: Arc<WorkerContext>,
    apps: Vec<u32>,
    stats: mpsc::UnboundedSender<(Tick, TickStats)>,
    ready: oneshot::Sender<Result<(), client::Error>>,
    mut signal: watch::Receiver<Signal>,
) -> Option<WorkerOutput> {
    let mut restarts = context.restarts.subscribe();
    let longest = context.scenario.longest();
    let worker = match Worker::connect(context, apps, stats).await {
        Ok(worker) => ready.send(Ok(())).ok().map(|()| Rc::new(worker))?,
        Err(error) => return ready.send(Err(error)).ok().and(None),
    };
    let Signal::Start(start) = *signal.wait_for(|&signal| signal != Signal::Wait).await.ok()?
    else {
        return None;
    };
    // As a task of its own, the loop is polled without the rest of this function.
    let mut request_loop = tokio::task::spawn_local({
        let worker = worker.clone();
        async move { worker.run(start).await }
    });
    let mut drained = clock::sleep_until(start + longest).fuse();
    loop {
        tokio::select! {
            _ = &mut request_loop => break,
            () = &mut drained => worker.give_up(),
            Ok(share) = restarts.recv() => worker.restart(share),
            _ = signal.wait_for(|&signal| signal == Signal::Stop) => {
                worker.stop();
                clock::before(CachedInstant::now() + GRACE, &mut request_loop).await;
                request_loop.abort();
                break;
            }
        }
    }
    clock::before(CachedInstant::now() + WIND_DOWN, worker.wind_down()).await;
    Some(worker.finish())
}
