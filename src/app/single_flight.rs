//! `single_flight`: one fetch per key and app at a time, whose answer all who asked share.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use tokio::sync::watch;

use super::{Found, Journey, Unserved};
use crate::keyspace::Key;
use crate::os::clock::Moment;

type Fetched = Result<Found, Unserved>;

/// The fetches under way. One gets a channel only when it has a passenger.
#[derive(Default)]
pub(super) struct Flights(RefCell<HashMap<Key, Option<watch::Sender<Fetched>>>>);

pub(super) enum Seat<'a> {
    Pilot(Flight<'a>),
    Passenger(Passenger),
}

/// A fetch that others may be waiting for. Its pilot must land it.
#[must_use]
pub(super) struct Flight<'a> {
    flights: &'a Flights,
    key: Key,
}

pub(super) struct Passenger(watch::Receiver<Fetched>);

const NEVER_LANDED: Fetched = Err(Unserved::Failed("shared fetch abandoned"));

impl Flights {
    #[inline]
    pub fn board(&self, key: Key) -> Seat<'_> {
        match self.0.borrow_mut().entry(key) {
            Entry::Occupied(flight) => {
                let cabin =
                    flight.into_mut().get_or_insert_with(|| watch::Sender::new(NEVER_LANDED));
                Seat::Passenger(Passenger(cabin.subscribe()))
            }
            Entry::Vacant(slot) => {
                slot.insert(None);
                Seat::Pilot(Flight { flights: self, key })
            }
        }
    }
}

impl Flight<'_> {
    #[inline]
    pub fn land(self, fetched: Fetched) {
        if let Some(Some(cabin)) = self.flights.0.borrow_mut().remove(&self.key) {
            let _ = cabin.send(fetched);
        }
    }
}

impl Passenger {
    pub async fn ride(mut self, journey: &mut Journey) -> Fetched {
        let began = Moment::recent();
        let _ = self.0.changed().await;
        journey.lock += Moment::recent().since(began);
        *self.0.borrow()
    }
}
