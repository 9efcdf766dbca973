//! The clock, the timer and the executor of the request path.

pub mod clock;
mod instant;
pub mod tasks;
mod timer;

pub use instant::{CachedInstant, Spent};
