//! What a run measured: the stored format, and all that is worked out from it.

mod distribution;
mod judge;
mod merge;
mod migrate;
mod recovery;
mod run;
#[cfg(test)]
pub mod sample;
mod slo;
mod stats;
mod store;
mod sum;
#[cfg(test)]
mod tests;
mod trial;
mod warning;

pub use distribution::{Distribution, Micros, empty_histogram};
pub use merge::MergeError;
pub use run::*;
pub use slo::Breach;
pub use stats::Stats;
pub use store::{RESULT_FILE, StoreError};
pub use trial::*;
pub use warning::Warning;
