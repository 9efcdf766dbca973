//! Waiting for servers to reach a state.

use std::time::Duration;

use super::Error;

const PAUSE: Duration = Duration::from_millis(10);
const STARTUP_TIMEOUT: Duration = Duration::from_secs(60);

/// Asks until `reached` says yes. `goal` completes "waiting for ...".
pub(super) async fn until<F>(goal: &'static str, reached: impl Fn() -> F) -> Result<(), Error>
where
    F: Future<Output = Result<bool, Error>>,
{
    let ask = async {
        while !reached().await? {
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    };
    within_limit(goal, ask).await
}

pub(super) async fn within_limit(
    goal: &'static str,
    wait: impl Future<Output = Result<(), Error>>,
) -> Result<(), Error> {
    let gave_up = Error::TimedOut { goal, timeout: STARTUP_TIMEOUT };
    tokio::time::timeout(STARTUP_TIMEOUT, wait).await.unwrap_or(Err(gave_up))
}
