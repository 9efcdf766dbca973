//! The worker threads of one trial, as the main thread directs them.

use std::rc::Rc;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};

use super::context::{WorkerContext, WorkerOutput};
use super::stats::{Tick, TickStats};
use super::worker::Worker;
use crate::base::runtime::{CachedInstant, clock};
use crate::client::{self};
use crate::workload::keyspace::Keyspace;

/// For requests under way when a trial is stopped early.
const GRACE: Duration = Duration::from_secs(1);
/// For late fills, refreshes and unsold quotas.
const WIND_DOWN: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("cannot start a generator thread; lower --threads")]
    NoThread,
    #[error(transparent)]
    Redis(#[from] client::Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Order {
    Wait,
    Go(CachedInstant),
    Stop,
}

pub struct WorkerPool {
    orders: watch::Sender<Order>,
    threads: Vec<JoinHandle<Option<WorkerOutput>>>,
}

impl WorkerPool {
    /// Deals `apps` out to `threads` workers, and returns once all are connected. The stream of
    /// sheets ends when the last worker has.
    pub async fn start(
        context: &Arc<WorkerContext>,
        apps: &[u32],
        threads: usize,
    ) -> Result<(Self, mpsc::UnboundedReceiver<(Tick, TickStats)>), WorkerError> {
        let (sender, stats) = mpsc::unbounded_channel();
        let mut workers = Self { orders: watch::Sender::new(Order::Wait), threads: Vec::new() };
        let mut readiness = Vec::new();
        for index in 0..threads {
            let apps = apps.iter().copied().skip(index).step_by(threads).collect();
            let (ready, connected) = oneshot::channel();
            let (context, sender, orders) =
                (context.clone(), sender.clone(), workers.orders.subscribe());
            let body =
                move || clock::block_on(work(context, apps, sender, ready, orders)).ok().flatten();
            workers.threads.push(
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
        Ok((workers, stats))
    }

    pub fn begin(&self, start: CachedInstant) {
        self.orders.send_replace(Order::Go(start));
    }

    pub fn stop(&self) {
        self.orders.send_replace(Order::Stop);
    }

    /// Call it once the sheets have ended.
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
    mut orders: watch::Receiver<Order>,
) -> Option<WorkerOutput> {
    let mut restarts = context.restarts.subscribe();
    let worker = match Worker::connect(context, apps, stats).await {
        Ok(worker) => ready.send(Ok(())).ok().map(|()| Rc::new(worker))?,
        Err(error) => return ready.send(Err(error)).ok().and(None),
    };
    let Order::Go(start) = *orders.wait_for(|&orders| orders != Order::Wait).await.ok()? else {
        return None;
    };
    // As a task of its own, the loop is polled without the rest of this function.
    let player = worker.clone();
    let mut playing = tokio::task::spawn_local(async move { player.play(start).await });
    loop {
        tokio::select! {
            _ = &mut playing => break,
            Ok(share) = restarts.recv() => worker.restart(share),
            _ = orders.wait_for(|&orders| orders == Order::Stop) => {
                worker.stop();
                clock::before(CachedInstant::now() + GRACE, &mut playing).await;
                playing.abort();
                break;
            }
        }
    }
    clock::before(CachedInstant::now() + WIND_DOWN, worker.wind_down()).await;
    Some(worker.finish())
}
