//! The `slo` section.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::spelling::OptionalTime;
use crate::base::units::Share;

/// The goals that a trial must meet in every phase but warm-ups.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Slo {
    /// The least share of offered requests that must be answered.
    pub success: Option<Share>,
    /// The most that the median latency may be.
    #[serde(with = "OptionalTime")]
    pub p50: Option<Duration>,
    /// The most that the 99th percentile of latency may be.
    #[serde(with = "OptionalTime")]
    pub p99: Option<Duration>,
    /// The most that the 99.9th percentile of latency may be.
    #[serde(with = "OptionalTime")]
    pub p999: Option<Duration>,
    /// The oldest answer allowed.
    #[serde(with = "OptionalTime")]
    pub staleness: Option<Duration>,
    /// Whose requests are judged.
    pub of: Audience,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    /// Every request.
    #[default]
    All,
    /// Requests for the hot keys.
    Hot,
    /// Requests for all other keys.
    Bystanders,
}
