//! `max_memory`: a server runs short of memory, and evicts keys or refuses writes.

use super::holds::Hold;
use super::{Effect, Error, Server};
use crate::scenario::ByteSize;

pub async fn strike(server: Server<'_>, size: ByteSize) -> Result<Effect<'_>, Error> {
    let ticket = server.scene.holds.take(server.node.id, Hold::Memory(size));
    if let Err(error) = set_limit(&server).await {
        server.scene.holds.release(ticket);
        return Err(error);
    }
    Ok(Effect::lasting(async move {
        if server.scene.holds.release(ticket) { set_limit(&server).await } else { Ok(()) }
    }))
}

/// The lowest limit that a fault asks for, or else the scenario's own.
async fn set_limit(Server { node, lab, scene }: &Server<'_>) -> Result<(), Error> {
    let sizes = scene.holds.on(node.id).into_iter().filter_map(|hold| match hold {
        Hold::Memory(size) => Some(size.as_u64()),
        _ => None,
    });
    let lowest = sizes.min().map(|bytes| bytes.to_string());
    let limit = lowest.as_deref().or(lab.setting("maxmemory")).unwrap_or("0");
    Ok(node.ask(redis::cmd("CONFIG").arg("SET").arg("maxmemory").arg(limit)).await?)
}
