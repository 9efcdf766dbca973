//! The read path: the app's gates in order, then Redis.

use std::ops::ControlFlow::{self, Break, Continue};
use std::rc::Rc;

use super::shelf::{Lookup, Mark};
use super::single_flight::Seat;
use super::{App, Found, Journey, Source, Unserved, boxed};
use crate::keyspace::Key;

impl App {
    #[inline]
    pub(super) fn read(
        self: &Rc<Self>,
        key: Key,
        journey: &mut Journey,
    ) -> impl Future<Output = Result<Found, Unserved>> {
        async move {
            let mark = match self.read_memory(key) {
                Break(found) => return Ok(found),
                Continue(mark) => mark,
            };
            let flight = match self.gate(&self.flights).map(move |flights| flights.board(key)) {
                // A passenger does not fill L1: the fetch began before its mark, so an
                // invalidation may have come between the two.
                Some(Seat::Passenger(passenger)) => return boxed(|| passenger.ride(journey)).await,
                Some(Seat::Pilot(flight)) => Some(flight),
                None => None,
            };
            let found = match self.gate(&self.rate_limit) {
                Some(limit) if !limit.admits(key, journey).await => Err(Unserved::Shed),
                _ => self.fetch(key, journey).await,
            };
            if let Some(flight) = flight {
                flight.land(found);
            }
            if let (Some(cache), Some(mark), Ok(Found { version: Some(version), .. })) =
                (&self.l1_cache, mark, found)
            {
                cache.fill(key, mark, version, self.host.elapsed());
            }
            found
        }
    }

    /// The gates that can answer at once. If none does, the mark left in L1.
    #[inline(always)]
    fn read_memory(&self, key: Key) -> ControlFlow<Found, Option<Mark>> {
        let l1_cache = self.gate(&self.l1_cache).filter(|cache| cache.admits(key, &self.lookout));
        let mark = match l1_cache.map(|cache| cache.look_up(key, self.host.elapsed())) {
            Some(Lookup::Hit(version)) => {
                return Break(Found { version: Some(version), source: Source::L1 });
            }
            Some(Lookup::Miss(mark)) => Some(mark),
            None => None,
        };
        if self.gate(&self.fleet.bloom_filter).is_some_and(|filter| filter.rules_out(key)) {
            return Break(Found { version: None, source: Source::Filter });
        }
        Continue(mark)
    }
}
