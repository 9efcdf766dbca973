//! YAML to a checked, typed plan.
//!
//! The types here are the scenario's settings, and their doc comments are the JSON Schema's
//! descriptions. `load` reads and changes the YAML; `check` refuses what cannot be played.

mod apps;
mod built_in;
mod check;
mod config;
mod detect;
mod error;
mod faults;
mod keys;
pub mod limits;
mod load;
mod mechanisms;
mod mitigations;
mod origin;
mod pattern;
mod phases;
mod plan;
mod redis;
mod root;
mod schema;
mod secret;
mod server_url;
mod slo;
mod source;
mod spelling;
#[cfg(test)]
mod tests;
mod trace;
pub mod traffic;
mod units;

pub use bytesize::ByteSize;

pub use self::redis::{Limits, Redis, Tls};
pub use apps::{Apps, OnError, OnWrite, Retry};
pub use built_in::{BUILT_INS, BuiltIn};
pub use detect::{Detect, Scope, Threshold};
pub use error::Error;
pub use faults::{Action, Deletion, Expiring, Fault, NodeRef};
pub use keys::{Group, Kind, Unpaid};
pub use load::Disclosure;
pub use mechanisms::*;
pub use mitigations::Mitigation;
pub use origin::Origin;
pub use pattern::Pattern;
pub use phases::{Arrivals, Hot, Pace, Phase};
pub use plan::{Overrides, Plan, TrialPlan};
pub use root::Scenario;
pub use schema::json_schema;
pub use secret::{Secret, hide_passwords};
pub use server_url::{Address, Login, ServerUrl};
pub use slo::{Audience, Slo};
pub use source::Source;
pub use spelling::Range;
pub(crate) use spelling::Word;
pub use trace::Trace;
pub use units::{Rate, Share, capped_time, parse_duration};
