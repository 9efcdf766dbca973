//! `partition`: nothing passes between the apps and a node, which its cluster still sees.

use std::sync::Arc;

use super::Effect;
use crate::client::Node;

pub fn inject(node: Arc<Node>) -> Effect<'static> {
    node.link.cut();
    Effect::until(move || node.link.mend())
}
