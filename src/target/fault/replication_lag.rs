//! `replication_lag`: a replica goes on answering reads, and applies no write.

use std::time::Duration;

use redis::cmd;

use super::active::ActiveFault;
use super::{Effect, Error, Server};

/// A pause must have a length. This one is longer than any trial.
const PAUSE: Duration = Duration::from_hours(48);

pub async fn inject(Server { node, context, .. }: Server<'_>) -> Result<Effect<'_>, Error> {
    node.ask::<()>(cmd("CLIENT").arg("PAUSE").arg(PAUSE.as_secs() * 1000).arg("WRITE")).await?;
    let id = context.state.active.take(node.id, ActiveFault::Paused);
    Ok(Effect::lasting(async move {
        if context.state.active.release(id) {
            node.ask::<()>(cmd("CLIENT").arg("UNPAUSE")).await?;
        }
        Ok(())
    }))
}
