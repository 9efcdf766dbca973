//! `single_flight`: one fetch per key and app at a time, shared by all requests for that key.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use tokio::sync::watch;

use super::{Found, RequestError, Timings};
use crate::base::runtime::CachedInstant;
use crate::workload::keyspace::Key;

type Fetched = Result<Found, RequestError>;

/// The fetches in flight. One gets a channel only when it has a follower.
#[derive(Default)]
pub(super) struct Flights(RefCell<HashMap<Key, Option<watch::Sender<Fetched>>>>);

pub(super) enum Role<'a> {
    Leader(Leader<'a>),
    Follower(Follower),
}

/// The request that fetches. It must call [`Self::complete`], because followers may be waiting.
#[must_use]
pub(super) struct Leader<'a> {
    flights: &'a Flights,
    key: Key,
}

pub(super) struct Follower(watch::Receiver<Fetched>);

const ABANDONED: Fetched = Err(RequestError::Failed("shared fetch abandoned"));

impl Flights {
    pub fn has(&self, key: Key) -> bool {
        self.0.borrow().contains_key(&key)
    }

    #[inline]
    pub fn join(&self, key: Key) -> Role<'_> {
        match self.0.borrow_mut().entry(key) {
            Entry::Occupied(leader) => {
                let followers =
                    leader.into_mut().get_or_insert_with(|| watch::Sender::new(ABANDONED));
                Role::Follower(Follower(followers.subscribe()))
            }
            Entry::Vacant(slot) => {
                slot.insert(None);
                Role::Leader(Leader { flights: self, key })
            }
        }
    }
}

impl Leader<'_> {
    #[inline]
    pub fn complete(self, fetched: Fetched) {
        if let Some(Some(followers)) = self.flights.0.borrow_mut().remove(&self.key) {
            let _ = followers.send(fetched);
        }
    }
}

impl Follower {
    pub async fn wait(mut self, timings: &mut Timings) -> Fetched {
        let began = CachedInstant::recent();
        let _ = self.0.changed().await;
        timings.lock += CachedInstant::recent().since(began);
        *self.0.borrow()
    }
}
