//! `flush`: a server loses all its keys, as if it had been swapped for an empty one.

use super::{Effect, Error, Server};

pub async fn inject(server: Server<'_>) -> Result<Effect<'_>, Error> {
    // The fault is the empty cache, and not a stall while memory is freed.
    server.node.ask::<()>(redis::cmd("FLUSHALL").arg("ASYNC")).await?;
    Ok(Effect::Done)
}
