//! `freeze`: a server stands still, with its connections open.

use super::holds::Hold;
use super::{Effect, Server};

pub fn strike(Server { node, lab, scene }: Server<'_>) -> Effect<'_> {
    let ticket = scene.holds.take(node.id, Hold::Frozen);
    lab.freeze(&node.address);
    Effect::until(move || {
        if scene.holds.release(ticket) {
            lab.thaw(&node.address);
        }
    })
}
