//! The keys that a trial creates beyond its preload, so that they can be removed by name. A proxy
//! offers no other way to find them.

use std::sync::{Mutex, MutexGuard};

use foldhash::HashSet;

use crate::workload::keyspace::RedisKey;

/// Shared by all workers. A key is recorded before it is written, so it may not exist.
#[derive(Debug, Default)]
pub struct MadeKeys(Mutex<HashSet<RedisKey>>);

impl MadeKeys {
    pub fn note(&self, redis_key: RedisKey) {
        self.redis_keys().insert(redis_key);
    }

    pub fn list(&self) -> Vec<RedisKey> {
        self.redis_keys().iter().copied().collect()
    }

    fn redis_keys(&self) -> MutexGuard<'_, HashSet<RedisKey>> {
        self.0.lock().expect("nothing panics while it holds the keys")
    }
}
