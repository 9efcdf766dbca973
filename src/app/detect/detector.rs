//! The state that a trial's detector shares with its apps.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::watch;

use super::hot_set::{ChangeLog, HotSet};
use super::messages::Messages;
use super::proxy::Proxy;
use crate::base::runtime::{CachedInstant, clock};
use crate::scenario::{Detect, Scope, Threshold, TrialPlan};
use crate::workload::keyspace::{Key, Keyspace};

/// What the apps of a trial share of its detector.
pub struct Detector {
    pub(super) settings: Detect,
    pub(super) instances: u32,
    pub(super) start: watch::Sender<Option<CachedInstant>>,
    ended: watch::Sender<bool>,
    pub(super) change_log: ChangeLog,
    pub(super) hot_set: HotSet,
    pub(super) inbox: Inbox,
    pub(super) messages: Messages,
    pub(super) proxy: Option<Proxy>,
}

impl Detector {
    pub fn new(
        TrialPlan { scenario, mitigation, .. }: &TrialPlan,
        keyspace: Arc<Keyspace>,
    ) -> Self {
        Self {
            settings: mitigation.detect,
            instances: scenario.apps.instances,
            start: watch::Sender::default(),
            ended: watch::Sender::default(),
            change_log: ChangeLog::default(),
            hot_set: HotSet::default(),
            inbox: Inbox::default(),
            messages: Messages::new(keyspace),
            proxy: match mitigation.detect {
                Detect::Proxy(threshold) => Some(Proxy::new(threshold)),
                _ => None,
            },
        }
    }

    pub fn end(&self) {
        self.ended.send_replace(true);
    }

    /// Whether each app decides for itself which keys are hot.
    pub fn is_per_app(&self) -> bool {
        matches!(self.settings, Detect::Client { scope: Scope::App, .. })
    }

    pub(super) async fn started(&self) -> CachedInstant {
        let start = self.start.subscribe().wait_for(Option::is_some).await.map(|start| *start);
        start.ok().flatten().expect("the detector holds the sender")
    }

    pub(super) async fn ended(&self) {
        let _ = self.ended.subscribe().wait_for(|&ended| ended).await;
    }

    /// Calls `act` at `offset` past the end of each `period` of the trial. A period that was
    /// missed is skipped, because an empty one would cool every key.
    pub(super) async fn every(&self, period: Duration, offset: Duration, mut act: impl FnMut()) {
        let mut next = self.started().await + period + offset;
        while clock::before(next, self.ended()).await.is_none() {
            act();
            let soonest = CachedInstant::recent() + period / 2;
            while next < soonest {
                next = next + period;
            }
        }
    }
}

/// The minimum count over `time` that makes a key hot.
pub fn hits_in(Threshold { hits, window }: Threshold, time: Duration) -> f64 {
    f64::from(hits) * time.div_duration_f64(window)
}

/// The counts that apps with `scope: fleet` have reported since they were last added up.
pub type Inbox = Mutex<HashMap<Key, u64>>;
