//! A detector, as one app's request path meets it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use tokio::task::JoinSet;

use super::board::View;
use super::client::{self, Alone};
use super::sketch::Sketch;
use super::{Detector, known};
use crate::keyspace::Key;
use crate::scenario::{Detect, Scope};

/// What one app knows about which keys are hot.
pub struct Lookout {
    role: Role,
    detector: Arc<Detector>,
    view: View,
    /// They end with the app.
    _chores: JoinSet<()>,
}

enum Role {
    Knows,
    Decides(Rc<Alone>),
    Reports(Rc<RefCell<Sketch>>),
    BehindProxy,
    Listens,
}

impl Lookout {
    pub fn new(detector: Arc<Detector>) -> Self {
        let mut chores = JoinSet::new();
        let role = match detector.settings {
            Detect::Known => Role::Knows,
            Detect::Client { threshold, scope: Scope::App, .. } => {
                let alone = Rc::new(Alone::new(detector.clone(), threshold));
                chores.spawn_local(alone.clone().turn_windows(threshold.window));
                Role::Decides(alone)
            }
            Detect::Client { threshold, scope: Scope::Fleet, report_every } => {
                let sketch = Sketch::new(threshold.hits, report_every, detector.instances);
                let sketch = Rc::new(RefCell::new(sketch));
                chores.spawn_local(client::report(detector.clone(), sketch.clone(), report_every));
                Role::Reports(sketch)
            }
            Detect::Proxy(_) => Role::BehindProxy,
            Detect::Monitor(_) | Detect::Lfu(_) | Detect::Server(_) => Role::Listens,
        };
        Self { role, detector, view: View::default(), _chores: chores }
    }

    /// A request has reached the app.
    #[inline]
    pub fn note_request(&self, key: Key) {
        match &self.role {
            Role::Decides(alone) => alone.count(key),
            Role::Reports(sketch) => _ = sketch.borrow_mut().add(key),
            Role::Knows | Role::BehindProxy | Role::Listens => {}
        }
    }

    /// Redis has answered a command.
    #[inline]
    pub fn note_answer(&self, key: Key) {
        if let Role::BehindProxy = self.role
            && let Some(proxy) = &self.detector.proxy
        {
            proxy.count(&self.detector, key);
        }
    }

    #[inline]
    pub fn is_hot(&self, key: Key) -> bool {
        match &self.role {
            Role::Knows => known::is_hot(key),
            Role::Decides(alone) => alone.is_hot(key),
            _ => self.view.is_hot(&self.detector.board, key),
        }
    }
}
