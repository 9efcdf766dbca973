//! The detector's interface to one app's request path.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use tokio::task::JoinSet;

use super::client::{self, LocalCounter};
use super::detector::Detector;
use super::hot_set::HotSetCache;
use super::known;
use super::sketch::Sketch;
use crate::scenario::{Detect, Scope};
use crate::workload::keyspace::Key;

/// What one app knows about which keys are hot.
pub struct DetectorHandle {
    role: Role,
    detector: Arc<Detector>,
    view: HotSetCache,
    /// They end with the app.
    _tasks: JoinSet<()>,
}

enum Role {
    Known,
    Local(Rc<LocalCounter>),
    Reporter(Rc<RefCell<Sketch>>),
    BehindProxy,
    Subscriber,
}

impl DetectorHandle {
    pub fn new(detector: Arc<Detector>) -> Self {
        let mut tasks = JoinSet::new();
        let role = match detector.settings {
            Detect::Known => Role::Known,
            Detect::Client { threshold, scope: Scope::App, .. } => {
                let local = Rc::new(LocalCounter::new(detector.clone(), threshold));
                tasks.spawn_local(local.clone().run_windows(threshold.window));
                Role::Local(local)
            }
            Detect::Client { threshold, scope: Scope::Fleet, report_every } => {
                let sketch = Sketch::new(threshold.hits, report_every, detector.instances);
                let sketch = Rc::new(RefCell::new(sketch));
                tasks.spawn_local(client::report(detector.clone(), sketch.clone(), report_every));
                Role::Reporter(sketch)
            }
            Detect::Proxy(_) => Role::BehindProxy,
            Detect::Monitor(_) | Detect::Lfu(_) | Detect::Server(_) => Role::Subscriber,
        };
        Self { role, detector, view: HotSetCache::default(), _tasks: tasks }
    }

    /// A request has reached the app.
    #[inline]
    pub fn note_request(&self, key: Key) {
        match &self.role {
            Role::Local(local) => local.count(key),
            Role::Reporter(sketch) => _ = sketch.borrow_mut().add(key),
            Role::Known | Role::BehindProxy | Role::Subscriber => {}
        }
    }

    /// Redis has answered a command.
    #[inline]
    pub fn note_answer(&self, key: Key) {
        if let Role::BehindProxy = self.role
            && let Some(proxy) = &self.detector.proxy
        {
            proxy.count(&self.detector.hot_set, &self.detector.change_log, key);
        }
    }

    #[inline]
    pub fn is_hot(&self, key: Key) -> bool {
        match &self.role {
            Role::Known => known::is_hot(key),
            Role::Local(local) => local.is_hot(key),
            _ => self.view.is_hot(&self.detector.hot_set, key),
        }
    }
}
