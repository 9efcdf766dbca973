//! `delay`: every round trip to a node takes longer.

use std::sync::Arc;
use std::time::Duration;

use super::Effect;
use crate::client::{Delay, Node};

pub fn inject(node: Arc<Node>, by: Duration, jitter: Duration) -> Effect<'static> {
    let delay = Delay { by, jitter };
    node.link.add_delay(delay);
    Effect::until(move || node.link.remove_delay(delay))
}
