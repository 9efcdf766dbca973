//! The write path: the limiter, the write that the key's kind calls for, then invalidation.

use std::rc::Rc;

use super::{App, Journey, Outcome, Served};
use crate::client::Op;
use crate::keyspace::Key;
use crate::scenario::Kind;

impl App {
    #[inline]
    pub(super) async fn write(
        self: &Rc<Self>,
        key: Key,
        version: u64,
        journey: &mut Journey,
    ) -> Outcome {
        self.pass_limiter(key, journey)?.await;
        let written = |()| Served::Written;
        let outcome = match (self.keyspace().group(key).kind, self.origin_of(key)) {
            (Kind::String, Some(origin)) => {
                Box::pin(self.write_through(origin, key, version, journey)).await.map(written)
            }
            (Kind::String, None) => {
                self.write_all(key, self.set(key, version), journey).await.map(written)
            }
            (Kind::Custom, _) => self.write_all(key, Op::Write, journey).await.map(written),
            (Kind::Counter, _) => {
                let layout = self.keyspace().layout(key);
                let bucket = layout.place(key, 0, self.pick(layout.parts));
                self.change_number(Op::Incr.on(bucket), journey).await.map(drop).map(written)
            }
            (Kind::Stock, _) => Box::pin(self.purchase(key, journey)).await,
        };
        // A write that timed out may have happened all the same.
        if outcome != Ok(Served::SoldOut) {
            self.invalidate(key);
        }
        outcome
    }
}
