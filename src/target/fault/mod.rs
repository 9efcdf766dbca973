//! One file per fault. Each acts through a [`FaultContext`], and returns its undo.

mod active;
mod big_key;
mod context;
mod delay;
mod drop_fills;
mod effect;
mod error;
mod expire;
mod failover;
mod flush;
mod freeze;
mod kill;
mod max_memory;
mod migrate_slot;
mod nodes;
mod partition;
mod replication_lag;
mod restart_apps;
mod schedule;
mod slow_origin;

use std::sync::Arc;

pub use context::FaultContext;
use context::Server;
use effect::Effect;
pub use error::Error;
pub use schedule::{Injected, run_one, run_schedule};

use crate::client::Node;
use crate::scenario::{Action, Fault};

/// Does the slow work that faults need, before the load.
pub async fn prepare(faults: &[Fault], context: &FaultContext<'_>) -> Result<(), Error> {
    for (number, Fault { action, .. }) in faults.iter().enumerate() {
        if let Action::DeleteBigKey { elements, .. } = *action {
            for node in nodes::nodes(action, context)? {
                big_key::fill(&context.server(node)?, number, elements).await?;
            }
        }
    }
    Ok(())
}

/// Applies the scenario's fault of this `number`, to one of its nodes if it has any.
async fn inject<'a>(
    number: usize,
    action: &Action,
    node: Option<Arc<Node>>,
    context: &'a FaultContext<'a>,
) -> Result<Effect<'a>, Error> {
    let node = || node.clone().expect("a fault that names a node is given one");
    let server = || context.server(node());
    let origin = || context.origin.expect("a checked scenario has the origin that its faults need");
    Ok(match *action {
        Action::Kill(_) => kill::inject(server()?),
        Action::Freeze(_) => freeze::inject(server()?.alive()?),
        Action::Failover(_) => failover::inject(server()?.alive()?).await?,
        Action::ReplicationLag(_) => replication_lag::inject(server()?.alive()?).await?,
        Action::MigrateSlot => migrate_slot::inject(server()?.alive()?).await?,
        Action::Flush(_) => flush::inject(server()?.alive()?).await?,
        Action::MaxMemory { size, .. } => max_memory::inject(server()?.alive()?, size).await?,
        Action::DeleteBigKey { with, .. } => {
            big_key::inject(server()?.alive()?, number, with).await?
        }
        Action::Delay { by, jitter, .. } => delay::inject(node(), by, jitter),
        Action::Partition(_) => partition::inject(node()),
        Action::Expire(keys) => expire::inject(context, keys).await?,
        Action::SlowOrigin(factor) => slow_origin::inject(origin(), factor),
        Action::DropFills(share) => drop_fills::inject(origin(), share),
        Action::RestartApps(share) => restart_apps::inject(context, share),
    })
}
