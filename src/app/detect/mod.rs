//! Finding hot keys, one file per detector.
//!
//! A trial has one [`Detector`], and each app a [`DetectorHandle`] that tells it which keys are hot now.

mod client;
mod counter;
mod detector;
mod handle;
mod hot_set;
mod known;
mod lfu;
mod messages;
mod monitor;
mod poller;
mod proxy;
mod score;
mod server;
mod sketch;

use std::time::Duration;

pub use detector::Detector;
pub use handle::DetectorHandle;
pub use hot_set::Change;
pub use poller::Polled;
use poller::Poller;
pub use score::{Truth, score};

use crate::base::runtime::CachedInstant;
use crate::capture::probe::{self, Probe};
use crate::client::Cluster;
use crate::scenario::{Detect, Scope};
use crate::workload::keyspace::Keyspace;

/// The most keys that a detector carries from one window into the next.
pub const MOST_HOT: usize = 1024;

/// Checks, before any load, that the node supports what the detector needs.
pub async fn check(settings: Detect, probe: &Probe) -> Result<(), probe::Error> {
    match settings {
        Detect::Known | Detect::Client { .. } | Detect::Proxy(_) => Ok(()),
        Detect::Monitor(_) => probe.monitor(Duration::ZERO, |_| {}).await.map(drop),
        Detect::Lfu(_) => probe.check_lfu().await,
        Detect::Server(_) => probe.check_hotkeys().await,
    }
}

impl Detector {
    /// Runs the detector's work outside the apps, from `start` until [`Self::end`].
    pub async fn watch(
        &self,
        cluster: &Cluster,
        keyspace: &Keyspace,
        start: CachedInstant,
    ) -> Polled {
        self.start.send_replace(Some(start));
        let poller = |threshold| Poller::new(self, cluster, keyspace, threshold);
        match (self.settings, &self.proxy) {
            (Detect::Monitor(threshold), _) => return monitor::watch(poller(threshold)).await,
            (Detect::Lfu(threshold), _) => return lfu::watch(poller(threshold)).await,
            (Detect::Server(threshold), _) => return server::watch(poller(threshold)).await,
            (Detect::Client { threshold, scope: Scope::Fleet, report_every }, _) => {
                client::gather(self, threshold, report_every).await;
            }
            (_, Some(proxy)) => {
                let end_window = || proxy.end_window(&self.hot_set, &self.change_log);
                self.every(proxy.window, Duration::ZERO, end_window).await;
            }
            (_, None) => {}
        }
        Polled::default()
    }

    /// Every change to the hot keys, by key and then by time.
    pub fn changes(&self, keyspace: &Keyspace) -> Vec<Change> {
        match self.settings {
            Detect::Known => known::changes(keyspace),
            _ => self.change_log.changes(self.start.borrow().unwrap_or_default()),
        }
    }
}
