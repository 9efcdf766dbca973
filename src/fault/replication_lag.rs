//! `replication_lag`: a replica goes on answering reads, and applies no write.

use std::time::Duration;

use redis::cmd;

use super::holds::Hold;
use super::{Effect, Error, Server};

/// A pause must have a length. This one is longer than any trial.
const PAUSE: Duration = Duration::from_hours(48);

pub async fn strike(Server { node, scene, .. }: Server<'_>) -> Result<Effect<'_>, Error> {
    node.ask::<()>(cmd("CLIENT").arg("PAUSE").arg(PAUSE.as_secs() * 1000).arg("WRITE")).await?;
    let ticket = scene.holds.take(node.id, Hold::Paused);
    Ok(Effect::lasting(async move {
        if scene.holds.release(ticket) {
            node.ask::<()>(cmd("CLIENT").arg("UNPAUSE")).await?;
        }
        Ok(())
    }))
}
