//! From requests to counts. Each worker's [`Recorder`] fills one [`TickStats`] per tick, and the
//! [`Collector`] on the main thread adds them up.

mod accumulator;
mod collector;
mod recorder;
mod rules;
mod slow_log;
mod tick_stats;
mod ticks;
mod top_keys;

pub use accumulator::{StatsAccumulator, Times};
pub use collector::{Collected, Collector};
pub use recorder::Recorder;
pub use rules::{Completed, Rules};
pub use slow_log::SlowLog;
pub use tick_stats::TickStats;
pub use ticks::{Tick, Ticks};
pub use top_keys::TopKeys;
