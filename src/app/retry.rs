//! `apps.retry`: retrying a request that timed out or failed.

use std::time::Duration;

use super::{App, Outcome, RequestError};
use crate::base::runtime::clock;
use crate::workload::keyspace::Key;

impl App {
    /// `None` if there is no retry. Exponential back-off with 50% jitter, so that requests that
    /// failed together do not retry together.
    #[inline]
    pub(super) fn retry_backoff(&self, outcome: Outcome, retries: u16) -> Option<Duration> {
        let retry = &self.fleet.apps.retry;
        let is_retried = |error| match error {
            RequestError::Shed => false,
            // A pool that does not wait has refused the request.
            RequestError::PoolTimeout if self.fleet.apps.pool_timeout.0.is_zero() => false,
            error => retry.timeouts || !error.is_timeout(),
        };
        let should_retry =
            outcome.is_err_and(is_retried) && u32::from(retries) + 1 < retry.attempts;
        should_retry.then(|| {
            let pause = retry.pause(retries.into()).mul_f64(0.5 + self.uniform());
            pause.min(retry.max_backoff.unwrap_or(pause))
        })
    }

    pub(super) async fn pause_before_retry(&self, key: Key, backoff: Duration) {
        let pause =
            clock::sleep(backoff.min(self.fleet.longest.saturating_sub(self.thread.elapsed())));
        if !self.fleet.apps.retry.holds_connection {
            return pause.await;
        }
        let first = self.keyspace().layout(key).redis_keys(key).next();
        let node = self.client.primary(first.expect("a key has a piece"));
        self.client.hold_connection(node, pause).await;
    }
}
