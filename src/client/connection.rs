//! The task behind one connection: when it is opened, and what follows when it is lost or refused.

use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::session::Session;
use super::{Failure, Node, NodeId, Pool, Shared, Stream};
use crate::base::runtime::{CachedInstant, clock};

const PAUSE_AFTER_LOSS: Duration = Duration::from_millis(5);

impl Shared {
    /// Runs connection `index` of a pool, starting with `stream` if there is one. It is opened when
    /// a command needs it, or else at once while `in_background` holds.
    pub(super) async fn run_connection(
        self: Rc<Self>,
        pool: NodeId,
        index: usize,
        mut stream: Option<Stream>,
        mut in_background: bool,
    ) {
        let persists = self.settings.reconnects_in_background;
        let mut refusals = 0;
        loop {
            if !in_background {
                poll_fn(|cx| self.with_pool(pool, |pool, _| pool.poll_needed(index, cx))).await;
            }
            let node = self.node_behind(pool);
            let opened = match stream.take() {
                Some(stream) => Ok(stream),
                None => Box::pin(self.open(&node, pool)).await,
            };
            let pause = match opened {
                Ok(stream) => {
                    refusals = 0;
                    if !Session::new(&self, &node, pool, index, stream).run().await {
                        in_background = false;
                        continue;
                    }
                    in_background = persists;
                    let give_up = if persists { Pool::disconnected } else { Pool::close };
                    self.with_pool(pool, |pool, calls| give_up(pool, index, calls));
                    PAUSE_AFTER_LOSS
                }
                // A node that is only slow is tried again by the next command.
                Err(failure) => {
                    in_background |= persists && failure == Failure::Unreachable;
                    self.with_pool(pool, |pool, calls| {
                        if in_background {
                            pool.refused(index, calls, CachedInstant::now());
                        } else {
                            pool.not_opened(index, failure, calls);
                        }
                    });
                    refusals += 1;
                    self.settings.reconnect_pause(refusals - 1)
                }
            };
            self.met_error();
            self.dispatch(pool);
            if in_background {
                self.redirect_queues();
                clock::sleep_until(CachedInstant::now() + pause).await;
            }
        }
    }

    /// Where a new connection of this pool leads. An endpoint leads to the primary of the moment.
    fn node_behind(&self, pool: NodeId) -> Arc<Node> {
        let cluster = &self.router.cluster;
        let is_led = self.is_behind_endpoint();
        cluster.node(if is_led { cluster.topology().shards[0].primary } else { pool })
    }
}
