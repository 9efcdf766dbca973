//! The write path: the limiter, the write that the key's kind calls for, then invalidation.

use std::rc::Rc;

use super::{App, Journey, Outcome, Served, Unserved, boxed};
use crate::client::{Command, Op};
use crate::keyspace::Key;
use crate::scenario::Kind;

impl App {
    #[inline]
    pub(super) fn write(
        self: &Rc<Self>,
        key: Key,
        version: u64,
        journey: &mut Journey,
    ) -> impl Future<Output = Outcome> {
        async move {
            if let Some(limit) = self.gate(&self.rate_limit)
                && !limit.admits(key, journey).await
            {
                return Err(Unserved::Shed);
            }
            let written = |()| Served::Written;
            let outcome = match (self.keyspace().group(key).kind, self.origin_of(key)) {
                (Kind::String, Some(origin)) => {
                    boxed(|| self.write_through(origin, key, version, journey)).await.map(written)
                }
                (Kind::String, None) => {
                    self.write_all(key, self.set(key, version), journey).await.map(written)
                }
                (Kind::Custom, _) => self.write_all(key, Op::Write, journey).await.map(written),
                (Kind::Counter, _) => {
                    self.change_number(self.increment(key), journey).await.map(drop).map(written)
                }
                (Kind::Stock, _) => boxed(|| self.purchase(key, journey)).await,
            };
            // A write that timed out may have happened all the same.
            if outcome != Ok(Served::SoldOut) {
                self.invalidate(key);
            }
            outcome
        }
    }

    fn increment(&self, key: Key) -> Command {
        let layout = self.keyspace().layout(key);
        Op::Incr.on(layout.place(key, 0, self.pick(layout.parts)))
    }
}
