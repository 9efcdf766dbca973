//! What a run measured: the stored format, and all that is worked out from it.

mod audit;
mod bottleneck;
mod costs;
mod distribution;
mod judge;
mod merge;
mod migrate;
mod nodes;
mod recovery;
mod run;
#[cfg(test)]
pub mod sample;
mod search;
mod service;
mod setup;
mod slo;
mod stats;
mod store;
mod sum;
#[cfg(test)]
mod tests;
mod trial;
mod utilization;
mod verdict;
mod warning;

pub use audit::*;
pub use bottleneck::{Bottleneck, Resource};
pub use costs::*;
pub use distribution::{Distribution, Micros, empty_histogram};
pub use merge::MergeError;
pub use nodes::*;
pub use run::*;
pub use search::*;
pub use service::*;
pub use setup::Setup;
pub use slo::{Clause, Slo};
pub use verdict::{Breach, Verdict};

pub use crate::scenario::{Aspect, Audience, Change};

pub use stats::Stats;
pub use store::{RESULT_FILE, StoreError};
pub use trial::*;
pub use warning::Warning;
