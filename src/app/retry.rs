//! `apps.retry`: retrying a request that timed out or failed.

use std::time::Duration;

use super::{App, Outcome, RequestError};

/// The back-off stops doubling after this many retries.
const MAX_DOUBLINGS: u16 = 6;

impl App {
    /// `None` if there is no retry. Exponential back-off with 50% jitter, so that requests that
    /// failed together do not retry together.
    #[inline]
    pub(super) fn retry_backoff(&self, outcome: Outcome, retries: u16) -> Option<Duration> {
        let retry = self.fleet.apps.retry;
        let should_retry = outcome.is_err_and(|error| error != RequestError::Shed)
            && u32::from(retries) + 1 < retry.attempts;
        should_retry.then(|| {
            (retry.backoff * (1 << retries.min(MAX_DOUBLINGS))).mul_f64(0.5 + self.uniform())
        })
    }
}
