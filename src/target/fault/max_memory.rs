//! `max_memory`: a server runs short of memory, and evicts keys or refuses writes.

use super::active::ActiveFault;
use super::{Effect, Error, Server};
use crate::scenario::ByteSize;

pub async fn inject(server: Server<'_>, size: ByteSize) -> Result<Effect<'_>, Error> {
    let id = server.context.state.active.take(server.node.id, ActiveFault::Memory(size));
    if let Err(error) = set_limit(&server).await {
        server.context.state.active.release(id);
        return Err(error);
    }
    Ok(Effect::lasting(async move {
        if server.context.state.active.release(id) { set_limit(&server).await } else { Ok(()) }
    }))
}

/// The lowest limit that a fault asks for, or else the scenario's own.
async fn set_limit(Server { node, lab, context }: &Server<'_>) -> Result<(), Error> {
    let sizes = context.state.active.on(node.id).into_iter().filter_map(|fault| match fault {
        ActiveFault::Memory(size) => Some(size.as_u64()),
        _ => None,
    });
    let lowest = sizes.min().map(|bytes| bytes.to_string());
    let limit = lowest.as_deref().or(lab.setting("maxmemory")).unwrap_or("0");
    Ok(node.ask(redis::cmd("CONFIG").arg("SET").arg("maxmemory").arg(limit)).await?)
}
