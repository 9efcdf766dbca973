//! The keys that a trial makes beyond its preload, so that they can be removed by name. A proxy
//! offers no other way to find them.

use std::sync::{Mutex, MutexGuard};

use foldhash::HashSet;

use crate::keyspace::Place;

/// Shared by all workers. A key is noted before it is written, so it may not exist.
#[derive(Debug, Default)]
pub struct MadeKeys(Mutex<HashSet<Place>>);

impl MadeKeys {
    pub fn note(&self, place: Place) {
        self.places().insert(place);
    }

    pub fn list(&self) -> Vec<Place> {
        self.places().iter().copied().collect()
    }

    fn places(&self) -> MutexGuard<'_, HashSet<Place>> {
        self.0.lock().expect("nothing panics while it holds the keys")
    }
}
