//! Opens a connection under load, as a client library does: every step crosses the link, and has
//! the command's timeout.

use redis::cmd;

use super::connector::exchange;
use super::{Failure, Node, NodeId, Shared, Stream};
use crate::base::runtime::{CachedInstant, clock};

/// The commands that share a round trip, as the two CLIENT SETINFO of every library do.
const PIPELINED: usize = 2;

impl Shared {
    /// Opens a connection to `node`, for the pool of that number.
    pub(super) async fn open(&self, node: &Node, pool: NodeId) -> Result<Stream, Failure> {
        if !self.settings.crosses_link {
            return node.connector.open(&node.address, false).await.map_err(|error| {
                self.with_pool(pool, |pool, _| pool.why_down = Some(error));
                Failure::Unreachable
            });
        }
        let Node { connector, address, link, .. } = node;
        let meter = self.router.meter(pool);
        let dial = async {
            let stream = connector.dial(address).await.ok()?;
            meter.connections.update(|connections| connections + 1);
            meter.demand.update(|demand| demand + node.connection_demand());
            link.accept(connector.url().tls, async || true).await.then_some(stream)
        };
        let mut stream = self.step(node, dial).await?;

        // PING stands in for what a library says of itself, and like that it may be refused.
        let login = connector.greeting(self.router.cluster.needs_readonly());
        let pings = vec![cmd("PING"); self.settings.handshake as usize];
        let pings = pings.chunks(PIPELINED).map(|pair| (pair.to_vec(), false));
        for (commands, must_succeed) in login.map(|command| (vec![command], true)).chain(pings) {
            let count = commands.len() as u32;
            meter.demand.update(|demand| demand + u64::from(count));
            meter.commands.update(|sent| sent + u64::from(count));
            let round_trip = async {
                let mut is_refused = false;
                for command in &commands {
                    is_refused |= exchange(&mut stream, command).await.ok()?.is_some();
                }
                clock::sleep_until(link.cross(CachedInstant::now(), count, 0)).await;
                (!is_refused || !must_succeed).then_some(())
            };
            self.step(node, round_trip).await?;
        }
        Ok(stream)
    }

    /// Runs one round trip, which gives `None` if the node refuses it.
    async fn step<T>(
        &self,
        node: &Node,
        round_trip: impl Future<Output = Option<T>>,
    ) -> Result<T, Failure> {
        let across_link = async {
            node.link.wait_until_up().await;
            round_trip.await.ok_or(Failure::Unreachable)
        };
        let deadline = CachedInstant::now() + self.settings.timeout;
        clock::before(deadline, across_link).await.unwrap_or(Err(Failure::ConnectTimeout))
    }
}
