//! The write path: the limiter, the write for the key's kind, then invalidation.

use std::rc::Rc;

use super::{App, Outcome, RequestError, Served, Timings, boxed};
use crate::client::{Command, Op};
use crate::scenario::Kind;
use crate::workload::keyspace::Key;

impl App {
    #[inline]
    pub(super) fn write(
        self: &Rc<Self>,
        key: Key,
        version: u64,
        timings: &mut Timings,
    ) -> impl Future<Output = Outcome> {
        async move {
            if let Some(limit) = self.gate(&self.rate_limit)
                && !limit.admits(key, &self.thread, timings).await
            {
                return Err(RequestError::Shed);
            }
            let written = |()| Served::Written;
            let outcome = match (self.keyspace().group(key).kind, self.origin_of(key)) {
                (Kind::String, Some(origin)) => {
                    boxed(|| self.write_cache_aside(origin, key, version, timings))
                        .await
                        .map(written)
                }
                (Kind::String, None) => {
                    self.write_all(key, self.set(key, version), timings).await.map(written)
                }
                (Kind::Custom, _) => {
                    let result = self.write_all(key, Op::Write, timings).await;
                    timings.unknown += u16::from(result.is_err_and(RequestError::is_unanswered));
                    result.map(written)
                }
                (Kind::Counter, _) => {
                    self.change_number(self.increment(key), timings).await.map(drop).map(written)
                }
                (Kind::Stock, _) => boxed(|| self.purchase(key, timings)).await,
            };
            // A write that timed out may still have happened.
            let is_shed = outcome == Err(RequestError::Shed) && timings.did_nothing();
            if outcome != Ok(Served::SoldOut) && !is_shed {
                self.invalidate(key);
            }
            outcome
        }
    }

    pub(super) fn increment(&self, key: Key) -> Command {
        let layout = self.keyspace().layout(key);
        Op::Incr.on(layout.redis_key(key, 0, self.pick(layout.parts)))
    }
}
