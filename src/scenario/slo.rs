//! The `slo` section.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::spelling::OptionalTime;
use crate::base::units::Share;

/// The goals that a trial must meet in every phase but warm-ups.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Slo {
    /// The least share of offered requests that must get a right answer.
    pub success: Share,
    /// The most that the median latency may be.
    #[serde(with = "OptionalTime")]
    pub p50: Option<Duration>,
    /// The most that the 90th percentile of latency may be.
    #[serde(with = "OptionalTime")]
    pub p90: Option<Duration>,
    /// The most that the 95th percentile of latency may be.
    #[serde(with = "OptionalTime")]
    pub p95: Option<Duration>,
    /// The most that the 99th percentile of latency may be.
    #[serde(with = "OptionalTime")]
    pub p99: Option<Duration>,
    /// The most that the 99.9th percentile of latency may be.
    #[serde(with = "OptionalTime")]
    pub p999: Option<Duration>,
    /// The oldest answer allowed.
    #[serde(with = "OptionalTime")]
    pub staleness: Option<Duration>,
    /// How many acknowledged writes may be lost or applied twice, whatever the cause.
    pub lost_writes: u64,
    /// Whose requests are judged.
    pub of: Audience,
}

impl Default for Slo {
    fn default() -> Self {
        Self {
            success: Share::new(0.99),
            p50: None,
            p90: None,
            p95: None,
            p99: None,
            p999: None,
            staleness: None,
            lost_writes: 0,
            of: Audience::All,
        }
    }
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
