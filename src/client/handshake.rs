//! Opens a connection under load, as a client library does: every step crosses the link, and has
//! the command's timeout.

use redis::cmd;

use super::connector::exchange;
use super::{Failure, Node, NodeId, Shared, Stream};
use crate::base::runtime::{CachedInstant, clock};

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
            Some((stream, link.accept(CachedInstant::now(), connector.url().tls)))
        };
        let mut stream = self.step(node, dial).await?;

        // PING stands in for what a library says of itself, and like that it may be refused.
        let login = connector.greeting(self.router.cluster.needs_readonly());
        let pings = (0..self.settings.handshake).map(|_| (cmd("PING"), false));
        for (command, must_succeed) in login.map(|command| (command, true)).chain(pings) {
            meter.demand.update(|demand| demand + 1);
            meter.commands.update(|commands| commands + 1);
            let round_trip = async {
                let error = exchange(&mut stream, &command).await.ok()?;
                let arrival = link.cross(CachedInstant::now(), 1, 0);
                (error.is_none() || !must_succeed).then_some(((), arrival))
            };
            self.step(node, round_trip).await?;
        }
        Ok(stream)
    }

    /// Runs one round trip, which gives its result and when that gets across the link.
    async fn step<T>(
        &self,
        node: &Node,
        round_trip: impl Future<Output = Option<(T, CachedInstant)>>,
    ) -> Result<T, Failure> {
        let across_link = async {
            node.link.wait_until_up().await;
            let (result, arrival) = round_trip.await.ok_or(Failure::Unreachable)?;
            clock::sleep_until(arrival).await;
            Ok(result)
        };
        let deadline = CachedInstant::now() + self.settings.timeout;
        clock::before(deadline, across_link).await.unwrap_or(Err(Failure::ConnectTimeout))
    }
}
