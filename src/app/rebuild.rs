//! `rebuild`: who goes to the origin when a value is missing or old.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;

use super::origin::Origin;
use super::{App, RequestError, Timings};
use crate::base::runtime::{CachedInstant, clock};
use crate::client::{Op, Reply, Script};
use crate::scenario::Rebuild;
use crate::workload::keyspace::{Key, Part, Stamp};

/// The mean pause between a waiting request's looks at the key.
const POLL: Duration = Duration::from_millis(50);
/// What `early_refresh` takes a query to cost where the origin has no `latency` to go by.
const SHORTEST_QUERY: Duration = Duration::from_millis(10);

impl App {
    /// Gets the version of a key that Redis does not have.
    pub(super) async fn rebuild(
        self: &Rc<Self>,
        origin: &Arc<Origin>,
        key: Key,
        timings: &mut Timings,
    ) -> Result<Option<u64>, RequestError> {
        if !matches!(self.fleet.mitigation.rebuild, Some(Rebuild::Mutex | Rebuild::LogicalExpiry)) {
            return self.load(origin, key, timings).await;
        }
        // Nobody waits longer for another's query than they would for their own.
        let deadline = CachedInstant::recent() + origin.settings.timeout;
        loop {
            let looked = match self.load_under_lock(origin, key, timings).await {
                Ok(Some(loaded)) => return loaded,
                Ok(None) => {
                    let pause = POLL.mul_f64(0.5 + self.uniform());
                    clock::sleep(pause).await;
                    timings.lock += pause.into();
                    self.get(key, timings).await
                }
                Err(error) => Err(error),
            };
            match looked {
                Ok(Some(value)) => return Ok(Some(value.version)),
                Ok(None) if CachedInstant::recent() >= deadline => {
                    return Err(RequestError::Timeout);
                }
                Ok(None) => {}
                Err(error) => return self.bypass(origin, key, error, timings).await,
            }
        }
    }

    /// Starts a refresh behind a read that found `stamp`, if its time has come.
    #[inline]
    pub(super) fn refresh_if_due(self: &Rc<Self>, origin: &Arc<Origin>, key: Key, stamp: Stamp) {
        let rebuild = self.fleet.mitigation.rebuild;
        let head_start = match rebuild {
            Some(Rebuild::LogicalExpiry) => Duration::ZERO,
            // The nearer the expiry, in units of a query's time, the likelier a refresh.
            Some(Rebuild::EarlyRefresh) => origin
                .settings
                .latency
                .max
                .max(SHORTEST_QUERY)
                .mul_f64(-(1.0 - self.uniform()).ln()),
            Some(Rebuild::Mutex) | None => return,
        };
        if !self.expires_within(stamp, head_start) || !self.refreshing.borrow_mut().insert(key) {
            return;
        }
        let (app, origin) = (self.clone(), origin.clone());
        self.thread.spawn(async move {
            // A refresh that fails is tried again by a later read.
            let timings = &mut Timings::default();
            if rebuild == Some(Rebuild::EarlyRefresh) {
                let _ = app.load(&origin, key, timings).await;
            } else if let Ok(None) = app.load_under_lock(&origin, key, timings).await {
                clock::sleep(POLL).await;
            }
            app.refreshing.borrow_mut().remove(&key);
        });
    }

    /// `None` if another holds the lock, and an outer error if Redis failed. The lock lapses by
    /// itself, so a holder that dies blocks the key only for as long as a rebuild could take.
    async fn load_under_lock(
        self: &Rc<Self>,
        origin: &Arc<Origin>,
        key: Key,
        timings: &mut Timings,
    ) -> Result<Option<Result<Option<u64>, RequestError>>, RequestError> {
        let (lock, token) = (key.at(Part::Lock), self.random.borrow_mut().random());
        let lease = origin.settings.timeout + self.fleet.apps.timeout;
        if self.call_primary(Op::Lock(token, lease.into()).on(lock), timings).await? == Reply::Nil {
            return Ok(None);
        }
        let logical = self.fleet.mitigation.rebuild == Some(Rebuild::LogicalExpiry);
        // The last holder may have filled the key since this request looked.
        let loaded = match self.get(key, timings).await {
            Ok(Some(value)) if !(logical && self.expires_within(value.stamp, Duration::ZERO)) => {
                Ok(Some(value.version))
            }
            _ => self.load(origin, key, timings).await,
        };
        self.send_and_forget(Op::Run(Script::Unlock, token).on(lock));
        Ok(Some(loaded))
    }

    fn expires_within(&self, stamp: Stamp, time: Duration) -> bool {
        stamp.expires().is_some_and(|expires| self.thread.elapsed() + time >= expires)
    }
}
