//! The clock, the timer and the executor of the request path.

pub mod clock;
mod instant;
#[cfg(test)]
pub mod paused;
pub mod tasks;
mod timer;

pub use instant::{CachedInstant, Spent};
