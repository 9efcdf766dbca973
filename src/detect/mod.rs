//! Finding hot keys, one file per detector.
//!
//! A trial has one [`Detector`], and each app a [`Lookout`] that tells it which keys are hot now.

mod board;
mod client;
mod counter;
mod known;
mod lfu;
mod lookout;
mod monitor;
mod patrol;
pub mod probe;
mod proxy;
mod server;
mod sketch;

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

pub use board::Flip;
use board::{Board, Journal};
pub use lookout::Lookout;
use patrol::Patrol;
pub use patrol::Patrolled;
use probe::Probe;
use tokio::sync::watch;

use crate::client::Cluster;
use crate::keyspace::Keyspace;
use crate::os::clock::{self, Moment};
use crate::scenario::{Detect, Scope, Threshold, TrialPlan};

/// The most keys that a detector carries from one window into the next.
pub const MOST_HOT: usize = 1024;

/// What the apps of a trial share of its detector.
pub struct Detector {
    settings: Detect,
    instances: u32,
    reads_replicas: bool,
    start: watch::Sender<Option<Moment>>,
    ended: watch::Sender<bool>,
    journal: Journal,
    board: Board,
    inbox: client::Inbox,
    proxy: Option<proxy::Proxy>,
}

impl Detector {
    pub fn new(TrialPlan { scenario, mitigation, .. }: &TrialPlan) -> Self {
        Self {
            settings: mitigation.detect,
            instances: scenario.apps.instances,
            reads_replicas: mitigation.replicas.is_some(),
            start: watch::Sender::default(),
            ended: watch::Sender::default(),
            journal: Journal::default(),
            board: Board::default(),
            inbox: client::Inbox::default(),
            proxy: match mitigation.detect {
                Detect::Proxy(threshold) => Some(proxy::Proxy::new(threshold)),
                _ => None,
            },
        }
    }

    /// Does all that happens outside the apps, from `start` until [`Self::end`].
    pub async fn watch(&self, cluster: &Cluster, keyspace: &Keyspace, start: Moment) -> Patrolled {
        self.start.send_replace(Some(start));
        let patrol = |threshold| Patrol::new(self, cluster, keyspace, threshold);
        match (self.settings, &self.proxy) {
            (Detect::Monitor(threshold), _) => return monitor::watch(patrol(threshold)).await,
            (Detect::Lfu(threshold), _) => return lfu::watch(patrol(threshold)).await,
            (Detect::Server(threshold), _) => return server::watch(patrol(threshold)).await,
            (Detect::Client { threshold, scope: Scope::Fleet, report_every }, _) => {
                client::gather(self, threshold, report_every).await;
            }
            (_, Some(proxy)) => proxy.watch(self).await,
            (_, None) => {}
        }
        Patrolled::default()
    }

    pub fn end(&self) {
        self.ended.send_replace(true);
    }

    /// Whether each app has an opinion of its own.
    pub fn is_per_app(&self) -> bool {
        matches!(self.settings, Detect::Client { scope: Scope::App, .. })
    }

    /// Every change of opinion, by key and then by time.
    pub fn flips(&self, keyspace: &Keyspace) -> Vec<Flip> {
        match self.settings {
            Detect::Known => known::flips(keyspace),
            _ => self.journal.flips(self.start.borrow().unwrap_or_default()),
        }
    }

    async fn started(&self) -> Moment {
        let start = self.start.subscribe().wait_for(Option::is_some).await.map(|start| *start);
        start.ok().flatten().expect("the detector holds the sender")
    }

    async fn ended(&self) {
        let _ = self.ended.subscribe().wait_for(|&ended| ended).await;
    }

    /// Calls `act` at `offset` past the end of each `period` of the trial. A period that was slept
    /// through is skipped, because an empty one would cool every key.
    async fn every(&self, period: Duration, offset: Duration, mut act: impl FnMut()) {
        let mut next = self.started().await + period + offset;
        while clock::before(next, self.ended()).await.is_none() {
            act();
            let soonest = Moment::recent() + period / 2;
            while next < soonest {
                next = next + period;
            }
        }
    }
}

/// Finds out, before any load, whether the node offers what the detector needs.
pub async fn check(settings: Detect, probe: &Probe) -> Result<(), probe::Error> {
    match settings {
        Detect::Known | Detect::Client { .. } | Detect::Proxy(_) => Ok(()),
        Detect::Monitor(_) => probe.monitor(Duration::ZERO, |_| {}).await.map(drop),
        Detect::Lfu(_) => probe.check_lfu().await,
        Detect::Server(_) => probe.check_hotkeys().await,
    }
}

/// The least count over `time` that makes a key hot.
pub fn hits_in(Threshold { hits, window }: Threshold, time: Duration) -> f64 {
    f64::from(hits) * time.div_duration_f64(window)
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("no detector panics while it holds a lock")
}
