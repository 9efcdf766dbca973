//! `apps.retry`: another try at a request that timed out or failed.

use std::time::Duration;

use super::{App, Outcome, RequestError};

/// The pause stops doubling after this many retries.
const DOUBLINGS: u16 = 6;

impl App {
    /// `None` if the outcome stands. The pause doubles each time, give or take half, so that
    /// requests that failed together do not come back together.
    #[inline]
    pub(super) fn pause_before_retry(&self, outcome: Outcome, retries: u16) -> Option<Duration> {
        let retry = self.fleet.apps.retry;
        let again = outcome.is_err_and(|error| error != RequestError::Shed)
            && u32::from(retries) + 1 < retry.attempts;
        again.then(|| (retry.backoff * (1 << retries.min(DOUBLINGS))).mul_f64(0.5 + self.uniform()))
    }
}
