//! Reading the YAML, changing it by path, and turning it into a [`Scenario`](super::Scenario).
//!
//! Every value remembers the line or the flag that gave it, so that a problem found at any later
//! step is reported there.

mod change;
mod decode;
mod draft;
mod library;
mod resolve;
mod shorthand;
mod tree;
mod trust;
mod yaml;

pub(super) use change::{Change, Sweep};
pub(super) use decode::{parse_switch, parse_whole};
pub(super) use draft::Draft;
pub(super) use resolve::Traces;
pub use trust::Disclosure;
