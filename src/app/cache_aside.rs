//! Redis as a cache in front of the origin.

use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::oneshot;

use super::circuit_breaker::Callee;
use super::origin::{Lease, Origin, QueryFailed};
use super::{App, Found, RequestError, Source, Timings, boxed};
use crate::base::runtime::{CachedInstant, clock};
use crate::client::Op;
use crate::scenario::{Kind, OnError, OnWrite};
use crate::workload::keyspace::Key;

impl App {
    /// Only strings have a database behind them.
    #[inline]
    pub(super) fn origin_of(&self, key: Key) -> Option<&Arc<Origin>> {
        self.fleet.origin.as_ref().filter(|_| self.keyspace().group(key).kind == Kind::String)
    }

    #[inline]
    pub(super) fn fetch(
        self: &Rc<Self>,
        key: Key,
        timings: &mut Timings,
    ) -> impl Future<Output = Result<Found, RequestError>> {
        async move {
            let version = match (self.get(key, timings).await, self.origin_of(key)) {
                (Ok(Some(value)), origin) => {
                    if let Some(origin) = origin {
                        self.refresh_if_due(origin, key, value.stamp);
                    }
                    return Ok(Found { version: Some(value.version), source: Source::Redis });
                }
                (Ok(None), None) => None,
                (Err(error), None) => return Err(error),
                (Ok(None), Some(origin)) => boxed(|| self.rebuild(origin, key, timings)).await?,
                (Err(error), Some(origin)) => {
                    boxed(|| self.bypass(origin, key, error, timings)).await?
                }
            };
            Ok(Found { version, source: Source::Miss })
        }
    }

    /// `on_error`: what a read does after a Redis error.
    pub(super) async fn bypass(
        &self,
        origin: &Arc<Origin>,
        key: Key,
        error: RequestError,
        timings: &mut Timings,
    ) -> Result<Option<u64>, RequestError> {
        if self.fleet.apps.on_error == OnError::Fail {
            return Err(error);
        }
        self.query(origin, timings, move |lease, uniform| lease.read(key, uniform), async |_| ())
            .await
    }

    /// Reads `key` from the origin, and fills the cache with it.
    pub(super) async fn load(
        self: &Rc<Self>,
        origin: &Arc<Origin>,
        key: Key,
        timings: &mut Timings,
    ) -> Result<Option<u64>, RequestError> {
        let app = self.clone();
        let late_origin = origin.clone();
        let fill_late = async move |version| {
            if late_origin.settings.late_fill {
                app.fill(&late_origin, key, version, &mut Timings::default()).await;
            }
        };
        let version = self
            .query(origin, timings, move |lease, uniform| lease.read(key, uniform), fill_late)
            .await?;
        self.fill(origin, key, version, timings).await;
        Ok(version)
    }

    /// Updates the origin, then the cache.
    pub(super) async fn write_cache_aside(
        &self,
        origin: &Arc<Origin>,
        key: Key,
        version: u64,
        timings: &mut Timings,
    ) -> Result<(), RequestError> {
        self.query(
            origin,
            timings,
            move |lease, uniform| lease.write(key, version, uniform),
            async |()| (),
        )
        .await?;
        let apps = &self.fleet.apps;
        let op = match apps.on_write {
            OnWrite::Delete => Op::Unlink,
            OnWrite::Set => self.set(key, version),
        };
        let cached = self.write_all(key, op, timings).await;
        if apps.on_error == OnError::Origin { Ok(()) } else { cached }
    }

    /// The reader has its answer whether or not the fill succeeds.
    async fn fill(&self, origin: &Origin, key: Key, version: Option<u64>, timings: &mut Timings) {
        if let Some(version) = version
            && self.uniform() < origin.fills_kept.value()
        {
            let _ = self.write_all(key, self.set(key, version), timings).await;
        }
    }

    /// Runs one query within the origin's timeout. A query whose caller has given up keeps its
    /// connection to the end, and hands its answer to `if_late`.
    async fn query<T: 'static, F: Future<Output = Result<T, QueryFailed>> + 'static>(
        &self,
        origin: &Arc<Origin>,
        timings: &mut Timings,
        run: impl FnOnce(Lease, f64) -> F,
        if_late: impl AsyncFnOnce(T) + 'static,
    ) -> Result<T, RequestError> {
        self.check_alive()?;
        let began = CachedInstant::recent();
        let permit = self.breaker_permit(Callee::Origin)?;
        let answer = clock::before(began + origin.settings.timeout, async {
            let query = run(origin.lease().await, self.uniform());
            let (caller, answer) = oneshot::channel();
            self.thread.spawn(async move {
                if let Err(Ok(late)) = caller.send(query.await) {
                    if_late(late).await;
                }
            });
            answer
                .await
                .unwrap_or(Err(QueryFailed))
                .map_err(|QueryFailed| RequestError::Failed("origin error"))
        });
        let answer = answer.await.unwrap_or(Err(RequestError::Timeout));
        self.record_in_breaker(permit, answer.is_ok());
        timings.origin += CachedInstant::recent().since(began);
        answer
    }
}
