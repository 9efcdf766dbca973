//! From requests to counts. Each worker records on sheets of its own, one for each tick, and a
//! collector on the main thread adds them up.

mod collector;
mod grid;
mod notable;
mod recorder;
mod rules;
mod sheet;
mod tally;

pub use collector::Collector;
pub use grid::{Grid, Tick};
pub use notable::Notable;
pub use recorder::Recorder;
pub use rules::{Ended, Rules};
pub use sheet::Sheet;
pub use tally::{Tally, Times};
