//! The `apps` section.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::client::{
    Connect, Depth, Library, OnReadonly, OnTimeout, Refresh, Timeout, Triggers, WhenDown,
};
use crate::base::spelling::{OptionalTime, Time};

/// The simulated instances of your service.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Apps {
    /// How many there are. Each has its own connections and its own L1 cache.
    pub instances: u32,
    /// A client library, whose defaults replace those of the settings that are left out.
    pub client: Option<Library>,
    /// Connections per instance and node.
    pub connections: u32,
    /// The most commands in flight on one connection; `unlimited` for a multiplexed one.
    pub pipeline: Depth,
    /// The longest wait for room on a connection, or `none`.
    pub pool_timeout: Timeout,
    /// The longest wait for an answer, once sent, or `none`. It also bounds each step of a handshake.
    pub timeout: Timeout,
    /// What happens to a connection on which a command times out. By default `close` where
    /// `pipeline` is 1, and otherwise `keep`.
    pub on_timeout: OnTimeout,
    /// When connections are opened.
    pub connect: Connect,
    /// The commands that a new connection sends after it has logged in.
    pub handshake: u32,
    /// What happens to commands while a node has no connection.
    pub when_down: WhenDown,
    /// What happens to a connection on which a write gets READONLY.
    pub on_readonly: OnReadonly,
    /// When an instance reads the slot map, or asks Sentinel for the primary.
    pub refresh: Refresh,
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
            client: None,
            connections: 2,
            pipeline: Depth(1),
            pool_timeout: Timeout(Duration::from_millis(250)),
            timeout: Timeout(Duration::from_millis(250)),
            on_timeout: OnTimeout::Close,
            connect: Connect::Eager,
            handshake: 0,
            when_down: WhenDown::Fail,
            on_readonly: OnReadonly::Reconnect,
            refresh: Refresh::When(Triggers::default()),
            http_timeout: None,
            retry: Retry::default(),
            workers: None,
            on_error: OnError::Origin,
            on_write: OnWrite::Delete,
        }
    }
}

impl Apps {
    /// Whether a connection that is lost is opened again at once, and not by the next command.
    pub fn reconnects_in_background(&self) -> bool {
        self.connect == Connect::Eager || self.when_down == WhenDown::Queue
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    /// Tries per request, the first included.
    pub attempts: u32,
    /// The first pause before another try. It doubles each time, with jitter.
    #[serde(with = "Time")]
    pub backoff: Duration,
    /// The longest pause; by default 64 times `backoff`. If it is given, reconnects back off too.
    #[serde(with = "OptionalTime")]
    pub max_backoff: Option<Duration>,
    /// Whether a request that timed out is tried again, and not only one that failed.
    pub timeouts: bool,
    /// Whether a request keeps its place in the pool while it pauses.
    pub holds_connection: bool,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: 1,
            backoff: Duration::from_millis(10),
            max_backoff: None,
            timeouts: true,
            holds_connection: false,
        }
    }
}

impl Retry {
    /// The pause after the first failure and `more` others, before jitter.
    pub fn pause(&self, more: u32) -> Duration {
        let most = self.max_backoff.unwrap_or(self.backoff * 64);
        self.backoff.saturating_mul(2_u32.saturating_pow(more)).min(most)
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
