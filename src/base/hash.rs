//! The hash behind seeds, key digests and run ids. It is XXH3, which is the same in every build and
//! on every platform.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

#[inline]
pub fn of_bytes(bytes: &[u8]) -> u64 {
    xxh3_64(bytes)
}

/// Mixes `number` into a hash.
#[inline]
pub fn with_number(hash: u64, number: u64) -> u64 {
    xxh3_64_with_seed(&number.to_le_bytes(), hash)
}
