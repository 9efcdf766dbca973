//! The `apps` section.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::spelling::{OptionalTime, Time};

/// The simulated instances of your service.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Apps {
    /// How many there are. Each has its own connections and its own L1 cache.
    pub instances: u32,
    /// Connections per instance and node.
    pub connections: u32,
    /// The most commands in flight on one connection.
    pub pipeline: u32,
    /// The longest wait for room on a connection.
    #[serde(with = "Time")]
    pub pool_timeout: Duration,
    /// The longest wait for the answer, once sent.
    #[serde(with = "Time")]
    pub timeout: Duration,
    /// The longest wait for the answer of a `--service`. By default, `pool_timeout` plus `timeout`.
    #[serde(with = "OptionalTime")]
    pub http_timeout: Option<Duration>,
    /// How a request that failed or timed out is tried again.
    pub retry: Retry,
    /// The most requests that one instance handles at a time. Unlimited by default.
    pub workers: Option<u32>,
    /// What a read does when Redis fails. Needs an `origin`, unless it is `fail`.
    pub on_error: OnError,
    /// What a write does to the cached key after it has updated the `origin`.
    pub on_write: OnWrite,
}

impl Default for Apps {
    fn default() -> Self {
        Self {
            instances: 8,
            connections: 2,
            pipeline: 1,
            pool_timeout: Duration::from_millis(250),
            timeout: Duration::from_millis(250),
            http_timeout: None,
            retry: Retry::default(),
            workers: None,
            on_error: OnError::Origin,
            on_write: OnWrite::Delete,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    /// Tries per request, the first included.
    pub attempts: u32,
    /// The pause before another try, with jitter.
    #[serde(with = "Time")]
    pub backoff: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self { attempts: 1, backoff: Duration::from_millis(10) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnError {
    /// Ask the origin; where there is none, fail.
    Origin,
    /// Fail the request.
    Fail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnWrite {
    /// Delete the key, so that the next read fills it.
    Delete,
    /// Store the new value.
    Set,
}
