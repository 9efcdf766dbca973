//! The read path: the app's gates in order, then Redis.

use std::ops::ControlFlow::{self, Break, Continue};
use std::rc::Rc;

use super::l1_cache::stated_size;
use super::single_flight::Role;
use super::ttl_cache::{FillToken, Lookup};
use super::{App, Found, RequestError, Source, Timings, boxed};
use crate::workload::keyspace::Key;

impl App {
    #[inline]
    pub(super) fn read(
        self: &Rc<Self>,
        key: Key,
        timings: &mut Timings,
    ) -> impl Future<Output = Result<Found, RequestError>> {
        async move {
            let token = match self.read_memory(key) {
                Break(found) => return Ok(found),
                Continue(token) => token,
            };
            let leader = match self.gate(&self.flights).map(move |flights| flights.join(key)) {
                // A follower does not fill L1: the fetch began before it got its token, so an
                // invalidation may have come between the two.
                Some(Role::Follower(follower)) => return boxed(|| follower.wait(timings)).await,
                Some(Role::Leader(leader)) => Some(leader),
                None => None,
            };
            let found = match self.gate(&self.rate_limit) {
                Some(limit) if !limit.admits(key, &self.thread, timings).await => {
                    Err(RequestError::Shed)
                }
                _ => self.fetch(key, timings).await,
            };
            if let Some(leader) = leader {
                leader.complete(found);
            }
            if let (Some(cache), Some(token), Ok(Found { version: Some(version), source })) =
                (&self.l1_cache, token, found)
            {
                let bytes = match source {
                    Source::Redis => timings.value_bytes,
                    _ => stated_size(self.keyspace(), key),
                };
                cache.fill(key, token, version, bytes, self.thread.elapsed());
            }
            found
        }
    }

    /// The gates that can answer at once. If none does, the token for filling L1.
    #[inline(always)]
    fn read_memory(&self, key: Key) -> ControlFlow<Found, Option<FillToken>> {
        let l1_cache = self.gate(&self.l1_cache).filter(|cache| cache.admits(key, &self.detector));
        let token = match l1_cache.map(|cache| cache.look_up(key, self.thread.elapsed())) {
            Some(Lookup::Hit(version)) => {
                return Break(Found { version: Some(version), source: Source::L1 });
            }
            Some(Lookup::Miss(token)) => Some(token),
            None => None,
        };
        if self.gate(&self.fleet.bloom_filter).is_some_and(|filter| filter.rules_out(key)) {
            return Break(Found { version: None, source: Source::Filter });
        }
        Continue(token)
    }
}
