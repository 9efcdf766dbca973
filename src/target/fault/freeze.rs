//! `freeze`: a server stands still, with its connections open.

use super::active::ActiveFault;
use super::{Effect, Server};

pub fn inject(Server { node, lab, context }: Server<'_>) -> Effect<'_> {
    let id = context.state.active.take(node.id, ActiveFault::Frozen);
    lab.freeze(&node.address);
    Effect::until(move || {
        if context.state.active.release(id) {
            lab.thaw(&node.address);
        }
    })
}
