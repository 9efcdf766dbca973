//! A search for headroom, and its steps.

use serde::{Deserialize, Serialize};

use super::Verdict;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// True if the generator, or the search's range, reached its limit before the mitigation did.
    pub at_least: bool,
    /// Requests per second in the busiest phase at the scale found.
    pub rate: Option<f64>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub scale: f64,
    pub verdict: Verdict,
    /// Set if it met the goal, and was rejected for this.
    #[serde(default)]
    pub growing_queue: Option<Queue>,
}

/// Where a queue was growing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Queue {
    Node,
    Origin,
    AppPool,
    AppThreads,
    Service,
    /// Its buckets were draining.
    Limiter,
    /// Only latency shows it.
    #[serde(other)]
    Unknown,
}

impl Queue {
    /// Why the load could not have been held.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Node => "a node's queue was still growing",
            Self::Origin => "the origin's queue was still growing",
            Self::AppPool => "the queue for the apps' connections was still growing",
            Self::AppThreads => "the queue for the apps' threads was still growing",
            Self::Service => "the service's queue was still growing",
            Self::Limiter => "the limiter was still using up its burst",
            Self::Unknown => "latency was still growing",
        }
    }
}

impl Step {
    /// Its verdict, with the reason if it met the goal and was still rejected.
    pub fn outcome(&self) -> String {
        let reason = self.growing_queue.map(|queue| format!(", because {}", queue.reason()));
        self.verdict.word().to_owned() + &reason.unwrap_or_default()
    }
}
