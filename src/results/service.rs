//! What was measured of a real service, beyond its requests.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Service {
    /// Null if hotshard started it.
    pub url: Option<String>,
    /// Writes that hotshard sent to Redis itself. They are not among the trial's requests.
    pub direct_writes: u64,
    /// Those of the machine, which the copies share with hotshard and the lab.
    pub cores: u32,
    /// Empty unless hotshard started it.
    pub readings: Vec<ServiceReading>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ServiceReading {
    pub at_s: f64,
    /// Of all its processes, from the start of the first phase.
    pub cpu_s: f64,
    /// The share of a core that its busiest process used since the reading before.
    pub busiest: f64,
}
