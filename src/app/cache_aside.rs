//! Redis as a cache in front of the origin.

use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::oneshot;

use super::circuit_breaker::Target;
use super::{App, Found, Journey, Source, Unserved, boxed};
use crate::client::Op;
use crate::keyspace::Key;
use crate::origin::{Lease, Origin, QueryFailed};
use crate::os::clock::{self, Moment};
use crate::scenario::{Kind, OnError, OnWrite};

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
        journey: &mut Journey,
    ) -> impl Future<Output = Result<Found, Unserved>> {
        async move {
            let version = match (self.get(key, journey).await, self.origin_of(key)) {
                (Ok(Some(value)), origin) => {
                    if let Some(origin) = origin {
                        self.refresh_if_due(origin, key, value.stamp);
                    }
                    return Ok(Found { version: Some(value.version), source: Source::Redis });
                }
                (Ok(None), None) => None,
                (Err(unserved), None) => return Err(unserved),
                (Ok(None), Some(origin)) => boxed(|| self.rebuild(origin, key, journey)).await?,
                (Err(unserved), Some(origin)) => {
                    boxed(|| self.bypass(origin, key, unserved, journey)).await?
                }
            };
            Ok(Found { version, source: Source::Miss })
        }
    }

    /// `on_error`: what a read does when Redis has failed it.
    pub(super) async fn bypass(
        &self,
        origin: &Arc<Origin>,
        key: Key,
        unserved: Unserved,
        journey: &mut Journey,
    ) -> Result<Option<u64>, Unserved> {
        if self.fleet.apps.on_error == OnError::Fail {
            return Err(unserved);
        }
        let read =
            self.query(origin, journey, move |lease, luck| lease.read(key, luck), async |_| ());
        // A request that Redis has failed is not a shed one, whose time would go uncounted.
        read.await.map_err(|then| if then == Unserved::Shed { unserved } else { then })
    }

    /// Reads `key` from the origin, and fills the cache with it.
    pub(super) async fn load(
        self: &Rc<Self>,
        origin: &Arc<Origin>,
        key: Key,
        journey: &mut Journey,
    ) -> Result<Option<u64>, Unserved> {
        let (app, late_origin) = (self.clone(), origin.clone());
        let fill_late = async move |version| {
            if late_origin.settings.late_fill {
                app.fill(&late_origin, key, version, &mut Journey::default()).await;
            }
        };
        let version = self
            .query(origin, journey, move |lease, luck| lease.read(key, luck), fill_late)
            .await?;
        self.fill(origin, key, version, journey).await;
        Ok(version)
    }

    /// Updates the origin, then the cache.
    pub(super) async fn write_through(
        &self,
        origin: &Arc<Origin>,
        key: Key,
        version: u64,
        journey: &mut Journey,
    ) -> Result<(), Unserved> {
        self.query(
            origin,
            journey,
            move |lease, luck| lease.write(key, version, luck),
            async |()| (),
        )
        .await?;
        let apps = &self.fleet.apps;
        let op = match apps.on_write {
            OnWrite::Delete => Op::Unlink,
            OnWrite::Set => self.set(key, version),
        };
        let cached = self.write_all(key, op, journey).await;
        if apps.on_error == OnError::Origin { Ok(()) } else { cached }
    }

    /// The reader has its answer whether or not the fill gets through.
    async fn fill(&self, origin: &Origin, key: Key, version: Option<u64>, journey: &mut Journey) {
        if let Some(version) = version
            && self.luck() < origin.fills_kept.value()
        {
            let _ = self.write_all(key, self.set(key, version), journey).await;
        }
    }

    /// Runs one query within the origin's timeout. A query whose caller has given up keeps its
    /// connection to the end, and hands its answer to `if_late`.
    async fn query<T: 'static, F: Future<Output = Result<T, QueryFailed>> + 'static>(
        &self,
        origin: &Arc<Origin>,
        journey: &mut Journey,
        run: impl FnOnce(Lease, f64) -> F,
        if_late: impl AsyncFnOnce(T) + 'static,
    ) -> Result<T, Unserved> {
        self.check_alive()?;
        let (began, pass) = (Moment::recent(), self.pass_breaker(Target::Origin)?);
        let answer = clock::before(began + origin.settings.timeout, async {
            let query = run(origin.lease().await, self.luck());
            let (caller, answer) = oneshot::channel();
            self.host.spawn(async move {
                if let Err(Ok(unheard)) = caller.send(query.await) {
                    if_late(unheard).await;
                }
            });
            answer
                .await
                .unwrap_or(Err(QueryFailed))
                .map_err(|QueryFailed| Unserved::Failed("origin error"))
        });
        let answer = answer.await.unwrap_or(Err(Unserved::Timeout));
        self.tell_breaker(pass, answer.is_ok());
        journey.origin += Moment::recent().since(began);
        answer
    }
}
