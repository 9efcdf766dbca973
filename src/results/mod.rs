//! What a run measured: the stored format, and all that is worked out from it.

mod distribution;
mod run;
mod stats;
mod trial;
mod warning;

pub use distribution::{Distribution, Micros, empty_histogram};
pub use run::*;
pub use stats::Stats;
pub use trial::*;
pub use warning::Warning;
