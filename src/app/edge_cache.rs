//! `edge_cache`: one cache in front of all apps, as a CDN is. No write reaches it.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::shelf::{Lookup, Shelf};
use super::{Found, Source};
use crate::keyspace::Key;
use crate::os::clock::Moment;
use crate::scenario;

const ENTRIES: u32 = 1_000_000;

pub(super) struct EdgeCache {
    ttl: Duration,
    shelf: Mutex<Shelf>,
}

impl EdgeCache {
    pub fn new(settings: scenario::EdgeCache) -> Self {
        Self { ttl: settings.ttl, shelf: Shelf::new(ENTRIES).into() }
    }

    pub fn get(&self, key: Key) -> Option<Found> {
        match self.shelf().look_up(key, Moment::recent()) {
            Lookup::Hit(version) => Some(Found { version: Some(version), source: Source::Edge }),
            Lookup::Miss(_) => None,
        }
    }

    pub fn fill(&self, key: Key, found: Found) {
        let (mut shelf, now) = (self.shelf(), Moment::recent());
        if let (Lookup::Miss(mark), Some(version)) = (shelf.look_up(key, now), found.version) {
            shelf.fill(key, mark, version, now + self.ttl);
        }
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock().expect("nothing panics while it holds the shelf")
    }
}
