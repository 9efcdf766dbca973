//! Random streams that depend on the seed, the app and the purpose, and never on the thread.

use rand::SeedableRng;

use crate::base::hash;

pub type Stream = rand_xoshiro::Xoshiro256PlusPlus;

/// `numbers` tell the streams of one purpose apart: the seed, the app, and any more.
pub fn stream(purpose: &str, numbers: &[u64]) -> Stream {
    Stream::seed_from_u64(
        numbers.iter().copied().fold(hash::of_bytes(purpose.as_bytes()), hash::with_number),
    )
}
