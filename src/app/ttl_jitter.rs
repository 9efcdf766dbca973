//! `ttl_jitter`: keys that were stored together do not expire together.

use std::time::Duration;

use crate::scenario::TtlJitter;

/// How long a value lives. `uniform` is a random number from 0 to 1.
pub fn lifetime(ttl: Duration, jitter: Option<TtlJitter>, uniform: f64) -> Duration {
    ttl + match jitter {
        Some(TtlJitter::Fixed(max)) => max.mul_f64(uniform),
        Some(TtlJitter::OfTtl(share)) => ttl.mul_f64(share.fraction() * uniform),
        None => Duration::ZERO,
    }
}
