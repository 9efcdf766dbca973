//! `kill`: a server crashes, and comes back empty.

use super::holds::Hold;
use super::{Effect, Server};

pub fn strike(Server { node, lab, holds, .. }: Server<'_>) -> Effect<'_> {
    let ticket = holds.take(node.id, Hold::Dead);
    lab.kill(&node.address);
    Effect::lasting(async move {
        if holds.release(ticket) {
            node.hang_up();
            lab.revive(&node.address).await?;
        }
        Ok(())
    })
}
