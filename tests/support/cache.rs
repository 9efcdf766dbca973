//! A user's cache, with keys to lose.

use super::Server;

pub const THEIR_KEYS: usize = 5000;

/// Holds `user:1` and onwards, of 1,000 bytes each, and evicts them once `spare` bytes are added.
pub fn full_cache(spare: u64) -> Server {
    let server = Server::start(1, 0, &[("maxmemory-policy", "allkeys-lru")]);
    let mut sets = redis::pipe();
    (1..=THEIR_KEYS).for_each(|id| _ = sets.set(format!("user:{id}"), &[b'u'; 1000]));
    sets.exec(&mut server.connect(&server.address())).unwrap();
    server.leave_spare(spare);
    server
}

impl Server {
    pub fn leave_spare(&self, spare: u64) {
        self.ask::<()>(&format!("CONFIG SET maxmemory {}", self.stat("used_memory") + spare));
    }

    /// Of a [`full_cache`]: all of the user's keys are there, and no others.
    #[track_caller]
    pub fn assert_unharmed(&self) {
        let keys = self.keys();
        let theirs = keys.iter().filter(|key| key.starts_with("user:")).count();
        assert_eq!((self.stat("evicted_keys"), theirs, keys.len()), (0, THEIR_KEYS, THEIR_KEYS));
    }

    /// The URL of a new user that has these `rules`.
    pub fn url_with_acl(&self, rules: &str) -> String {
        self.ask_all::<()>(&format!("ACL SETUSER hotshard reset on >secret {rules}"));
        format!("redis://hotshard:secret@{}", self.address())
    }
}
