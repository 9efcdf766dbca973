//! How a client behaves: as an app's library does, or as hotshard's own housekeeping needs.

use std::time::Duration;

use crate::scenario::{
    Apps, Connect, OnReadonly, OnTimeout, Refresh, Retry, Timeout, Triggers, WhenDown,
};

/// The pause between attempts to reconnect, for apps that have no `retry.max_backoff`.
const STEADY_PAUSE: Duration = Duration::from_millis(100);
const LEAST_PAUSE: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Per node.
    pub connections: u32,
    pub pipeline: u32,
    pub pool_timeout: Duration,
    pub timeout: Duration,
    pub on_timeout: OnTimeout,
    pub connect: Connect,
    pub handshake: u32,
    pub when_down: WhenDown,
    pub reconnects_in_background: bool,
    pub on_readonly: OnReadonly,
    pub refresh: Refresh,
    /// The share of its period after which the refresh timer first fires.
    pub refresh_phase: f64,
    pub retry: Retry,
    /// False for hotshard's own housekeeping, which no limit or fault of the link applies to.
    pub crosses_link: bool,
}

impl Settings {
    /// Those of the app with this `number`. The apps' timers are spread evenly over their period,
    /// as those of instances that started at different times are.
    pub fn of_app(apps: &Apps, number: u32) -> Self {
        Self {
            connections: apps.connections,
            pipeline: apps.pipeline.0,
            pool_timeout: apps.pool_timeout.0,
            timeout: apps.timeout.0,
            on_timeout: apps.on_timeout,
            connect: apps.connect,
            handshake: apps.handshake,
            when_down: apps.when_down,
            reconnects_in_background: apps.reconnects_in_background(),
            on_readonly: apps.on_readonly,
            refresh: apps.refresh,
            refresh_phase: f64::from(number + 1) / f64::from(apps.instances),
            retry: apps.retry,
            crosses_link: true,
        }
    }

    /// One connection to each node, which never times out and always has the latest slot map.
    pub(super) fn housekeeping(pipeline: u32) -> Self {
        Self {
            connections: 1,
            pipeline,
            pool_timeout: Timeout::NONE.0,
            timeout: Timeout::NONE.0,
            on_readonly: OnReadonly::Keep,
            refresh: Refresh::When(Triggers { on_error: true, every: Timeout(Duration::ZERO) }),
            crosses_link: false,
            ..Self::of_app(&Apps::default(), 0)
        }
    }

    /// The pause before another attempt to connect, after the first refusal and `more` others.
    pub(super) fn reconnect_pause(&self, more: u32) -> Duration {
        match self.retry.max_backoff {
            Some(_) => self.retry.pause(more).max(LEAST_PAUSE),
            None => STEADY_PAUSE,
        }
    }
}
