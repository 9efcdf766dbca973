//! Random streams that depend on the seed, the app and the purpose, and never on the thread.

use std::hash::{BuildHasher, Hash};

use rand::SeedableRng;

pub type Stream = rand_xoshiro::Xoshiro256PlusPlus;

pub fn stream(seed: u64, app: u32, purpose: impl Hash) -> Stream {
    Stream::seed_from_u64(foldhash::quality::FixedState::default().hash_one((seed, app, purpose)))
}
