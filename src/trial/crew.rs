//! The worker threads of one trial, as the main thread directs them.

use std::rc::Rc;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::sync::{broadcast, mpsc, oneshot, watch};

use super::Error;
use super::ledger::Ledger;
use super::record::{Notable, Sheet, Tick};
use super::worker::Worker;
use crate::app::Fleet;
use crate::client::{self, Cluster, Encoder, MadeKeys};
use crate::origin::Origin;
use crate::os::clock::{self, Moment};
use crate::scenario::{Scenario, Share};
use crate::workload::Workload;

/// For requests under way when a trial is stopped early.
const GRACE: Duration = Duration::from_secs(1);
/// For late fills, refreshes and unsold quotas.
const WIND_DOWN: Duration = Duration::from_secs(3);

/// What every worker is given.
pub struct Brief {
    pub scenario: Scenario,
    pub sliced: bool,
    pub cluster: Arc<Cluster>,
    pub encoder: Encoder,
    pub made: Option<Arc<MadeKeys>>,
    pub workload: Arc<Workload>,
    pub fleet: Arc<Fleet>,
    pub origin: Option<Arc<Origin>>,
    pub ledger: Ledger,
    /// The requests that keep every connection of one app full.
    pub window: usize,
    /// The bytes that one worker may spend on requests under way.
    pub request_memory: usize,
    /// The share of apps to restart, each time that a fault says so.
    pub restarts: broadcast::Sender<Share>,
}

/// What a worker brings back, besides its sheets.
pub struct Debrief {
    pub aftermath: Sheet,
    pub notable: Notable,
    pub app_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cue {
    Wait,
    Go(Moment),
    Stop,
}

pub struct Crew {
    cue: watch::Sender<Cue>,
    threads: Vec<JoinHandle<Option<Debrief>>>,
}

impl Crew {
    /// Deals `apps` out to `threads` workers, and returns once all are connected. The stream of
    /// sheets ends when the last worker has.
    pub async fn assemble(
        brief: &Arc<Brief>,
        apps: &[u32],
        threads: usize,
    ) -> Result<(Self, mpsc::UnboundedReceiver<(Tick, Sheet)>), Error> {
        let (sender, sheets) = mpsc::unbounded_channel();
        let mut crew = Self { cue: watch::Sender::new(Cue::Wait), threads: Vec::new() };
        let mut readiness = Vec::new();
        for index in 0..threads {
            let apps = apps.iter().copied().skip(index).step_by(threads).collect();
            let (ready, connected) = oneshot::channel();
            let (brief, sender, cue) = (brief.clone(), sender.clone(), crew.cue.subscribe());
            let body =
                move || clock::block_on(work(brief, apps, sender, ready, cue)).ok().flatten();
            crew.threads.push(
                thread::Builder::new()
                    .name(format!("worker-{index}"))
                    .spawn(body)
                    .map_err(|_| Error::NoThread)?,
            );
            readiness.push(connected);
        }
        for connected in readiness {
            connected.await.map_err(|_| Error::NoThread)??;
        }
        Ok((crew, sheets))
    }

    pub fn go(&self, start: Moment) {
        self.cue.send_replace(Cue::Go(start));
    }

    pub fn stop(&self) {
        self.cue.send_replace(Cue::Stop);
    }

    /// Call it once the sheets have ended.
    pub fn dismiss(self) -> Vec<Debrief> {
        let join = |thread: JoinHandle<_>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        self.threads.into_iter().filter_map(join).collect()
    }
}

async fn work(
    brief: Arc<Brief>,
    apps: Vec<u32>,
    sheets: mpsc::UnboundedSender<(Tick, Sheet)>,
    ready: oneshot::Sender<Result<(), client::Error>>,
    mut cue: watch::Receiver<Cue>,
) -> Option<Debrief> {
    let mut restarts = brief.restarts.subscribe();
    let worker = match Worker::connect(brief, apps, sheets).await {
        Ok(worker) => ready.send(Ok(())).ok().map(|()| Rc::new(worker))?,
        Err(error) => return ready.send(Err(error)).ok().and(None),
    };
    let Cue::Go(start) = *cue.wait_for(|&cue| cue != Cue::Wait).await.ok()? else { return None };
    // As a task of its own, the loop is polled without the rest of this function.
    let player = worker.clone();
    let mut playing = tokio::task::spawn_local(async move { player.play(start).await });
    loop {
        tokio::select! {
            _ = &mut playing => break,
            Ok(share) = restarts.recv() => worker.restart(share),
            _ = cue.wait_for(|&cue| cue == Cue::Stop) => {
                worker.stop();
                clock::before(Moment::now() + GRACE, &mut playing).await;
                playing.abort();
                break;
            }
        }
    }
    clock::before(Moment::now() + WIND_DOWN, worker.wind_down()).await;
    Some(worker.finish())
}
