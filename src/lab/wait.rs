//! Waiting for servers to reach a state.

use std::time::Duration;

use super::Error;

const PAUSE: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(60);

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
    let gave_up = Error::TimedOut { goal, patience: PATIENCE };
    tokio::time::timeout(PATIENCE, ask).await.unwrap_or(Err(gave_up))
}
