//! Why a step of a search for headroom did not pass.

use serde::{Deserialize, Serialize};

use super::Step;

/// Where a queue was growing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Queue {
    Node,
    Origin,
    AppThreads,
    /// Only latency shows it.
    #[serde(other)]
    Unknown,
}

impl Step {
    /// Its verdict, with the reason if it met the goal and was still rejected.
    pub fn outcome(&self) -> String {
        let reason = match self.growing_queue {
            None => return self.verdict.word().into(),
            Some(Queue::Node) => "a node's queue was still growing",
            Some(Queue::Origin) => "the origin's queue was still growing",
            Some(Queue::AppThreads) => "the queue for the apps' threads was still growing",
            Some(Queue::Unknown) => "latency was still growing",
        };
        format!("{}, because {reason}", self.verdict.word())
    }
}
