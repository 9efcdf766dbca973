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

/// Ends when it is dropped, so that a pilot who never lands strands nobody.
pub(super) struct Flight<'a> {
    flights: &'a Flights,
    key: Key,
    fetched: Fetched,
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
                Seat::Pilot(Flight { flights: self, key, fetched: NEVER_LANDED })
            }
        }
    }
}

impl Flight<'_> {
    #[inline]
    pub fn land(mut self, fetched: Fetched) {
        self.fetched = fetched;
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        if let Some(Some(cabin)) = self.flights.0.borrow_mut().remove(&self.key) {
            let _ = cabin.send(self.fetched);
        }
    }
}

impl Passenger {
    pub async fn ride(mut self, journey: &mut Journey) -> Fetched {
        let began = Moment::recent();
        let _ = self.0.changed().await;
        journey.lock += Moment::recent() - began;
        *self.0.borrow()
    }
}
