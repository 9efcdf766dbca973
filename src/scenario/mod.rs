//! YAML to a checked, typed plan.
//!
//! The types here are the scenario's settings, and their doc comments are the JSON Schema's
//! descriptions. `load` reads and changes the YAML; `check` refuses what cannot be run.

mod apps;
mod built_in;
mod changes;
mod check;
mod client;
mod config;
mod detect;
mod error;
mod faults;
mod http;
mod keys;
pub mod limits;
mod load;
mod mechanisms;
mod mitigations;
mod origin;
mod overrides;
mod pattern;
mod phases;
mod plan;
mod redis;
mod resolved;
mod root;
mod schema;
mod service;
mod shapes;
mod slo;
mod source;
#[cfg(test)]
mod tests;
mod trace;
mod trial_plan;

pub use apps::{Apps, OnError, OnWrite, Retry};
pub use built_in::{BUILT_INS, BuiltIn};
pub use bytesize::ByteSize;
pub use changes::{Aspect, Change};
pub use client::{Connect, Depth, OnReadonly, OnTimeout, Refresh, Timeout, Triggers, WhenDown};
pub use detect::{Detect, Scope, Threshold};
pub use error::Error;
pub use faults::{Action, ActsOn, Deletion, Expiring, Fault, Members, NodeRef, Promotion};
pub use http::{Http, Route, Template};
pub use keys::{Group, Kind};
pub use load::Disclosure;
pub use mechanisms::*;
pub use mitigations::{Mechanism, MechanismNeeds, Mitigation};
pub use origin::Origin;
pub use overrides::{Overrides, Slice};
pub use pattern::Pattern;
pub use phases::{Arrivals, Hot, Pace, Phase};
pub use plan::Plan;
pub use root::{HotKey, Scenario};
pub use schema::json_schema;
pub use service::Service;
pub use slo::{Audience, Slo};
pub use source::Source;
pub use trace::Trace;
pub use trial_plan::TrialPlan;

pub use self::redis::{DOWN_AFTER, Deployment, Limits, Redis, SENTINEL_SETTINGS, Tls};
