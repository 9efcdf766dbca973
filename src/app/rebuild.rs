//! `rebuild`: which request queries the origin when a value is missing or stale.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;

use super::origin::Origin;
use super::{App, RequestError, Timings};
use crate::base::runtime::{CachedInstant, clock};
use crate::client::{Op, Reply, Script};
use crate::scenario::{Rebuild, limits};
use crate::workload::keyspace::{Key, Part, Stamp};

/// The mean interval at which a waiting request polls the key.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The minimum query time that `early_refresh` assumes, for an origin with no `latency`.
const MIN_QUERY_TIME: Duration = Duration::from_millis(10);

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
        // A request waits no longer for another's query than it would for its own.
        let deadline = CachedInstant::recent() + origin.settings.timeout;
        loop {
            let polled = match self.load_under_lock(origin, key, timings).await {
                Ok(Some(loaded)) => return loaded,
                Ok(None) => {
                    let pause = POLL_INTERVAL.mul_f64(0.5 + self.uniform());
                    clock::sleep(pause).await;
                    timings.lock += pause.into();
                    self.get(key, timings).await
                }
                Err(error) => Err(error),
            };
            match polled {
                Ok(Some(value)) => return Ok(Some(value.version)),
                Ok(None) if CachedInstant::recent() >= deadline => {
                    return Err(RequestError::Timeout);
                }
                Ok(None) => {}
                Err(error) => return self.bypass(origin, key, error, timings).await,
            }
        }
    }

    /// Starts a background refresh if the value with `stamp` is due for one.
    #[inline]
    pub(super) fn refresh_if_due(self: &Rc<Self>, origin: &Arc<Origin>, key: Key, stamp: Stamp) {
        let rebuild = self.fleet.mitigation.rebuild;
        let head_start = match rebuild {
            Some(Rebuild::LogicalExpiry) => Duration::ZERO,
            // XFetch, with beta = 1: the nearer the expiry, in query times, the likelier a refresh.
            Some(Rebuild::EarlyRefresh) => origin
                .settings
                .latency
                .max
                .max(MIN_QUERY_TIME)
                .mul_f64(-(1.0 - self.uniform()).ln()),
            Some(Rebuild::Mutex) | None => return,
        };
        if !self.expires_within(stamp, head_start) || !self.refreshing.borrow_mut().insert(key) {
            return;
        }
        let app = self.clone();
        let origin = origin.clone();
        self.thread.spawn(async move {
            // A refresh that fails is tried again by a later read.
            let timings = &mut Timings::default();
            if rebuild == Some(Rebuild::EarlyRefresh) {
                let _ = app.load(&origin, key, timings).await;
            } else if let Ok(None) = app.load_under_lock(&origin, key, timings).await {
                clock::sleep(POLL_INTERVAL).await;
            }
            app.refreshing.borrow_mut().remove(&key);
        });
    }

    /// `None` if another holds the lock, and an outer error if Redis failed. The lock has a TTL,
    /// so a holder that dies blocks the key only for as long as a rebuild could take.
    async fn load_under_lock(
        self: &Rc<Self>,
        origin: &Arc<Origin>,
        key: Key,
        timings: &mut Timings,
    ) -> Result<Option<Result<Option<u64>, RequestError>>, RequestError> {
        let lock = key.at(Part::Lock);
        let token = self.random.borrow_mut().random();
        let lease = origin.settings.timeout + self.fleet.apps.timeout.0.min(limits::DRAIN);
        if self.call_primary(Op::Lock(token, lease.into()).on(lock), timings).await? == Reply::Nil {
            return Ok(None);
        }
        let logical = self.fleet.mitigation.rebuild == Some(Rebuild::LogicalExpiry);
        // The last holder may have filled the key since this request missed.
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
