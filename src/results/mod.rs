//! What a run measured: the stored format, and all that is worked out from it.

mod distribution;
pub mod figures;
mod goal;
mod judge;
mod merge;
mod recovery;
mod run;
#[cfg(test)]
pub mod sample;
mod stats;
mod store;
mod sum;
#[cfg(test)]
mod tests;
mod trial;
mod warning;

pub use distribution::{Distribution, Micros, empty_histogram};
pub use goal::Breach;
pub use merge::MergeError;
pub use run::*;
pub use stats::Stats;
pub use store::{RESULT_FILE, StoreError};
pub use trial::*;
pub use warning::Warning;
