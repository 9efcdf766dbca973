//! `apps.workers`: waiting for one of the app's threads.

use smallvec::SmallVec;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::circuit_breaker::Callee;
use super::{App, RequestError, Timings};
use crate::base::runtime::{CachedInstant, clock};
use crate::client::NodeId;
use crate::scenario::Kind;
use crate::workload::keyspace::Key;

type Nodes = SmallVec<NodeId, 4>;

impl App {
    /// A request that has to wait counts as demand from its arrival, whether or not it gets one.
    pub(super) async fn acquire_thread<'a>(
        &self,
        threads: &'a Semaphore,
        key: Key,
        is_write: bool,
        timings: &mut Timings,
    ) -> Result<SemaphorePermit<'a>, RequestError> {
        if let Ok(permit) = threads.try_acquire() {
            return Ok(permit);
        }
        let router = &self.thread.router;
        let began = CachedInstant::recent();
        let mut nodes = if is_write { self.nodes_to_write(key) } else { self.nodes_to_read(key) };
        if let Some(breakers) = &self.breakers {
            nodes.retain(|node| !breakers.is_open(Callee::Node(*node as u16), began));
        }
        nodes.iter().for_each(|&node| router.add_demand(node));
        let permit = clock::before(began + self.fleet.apps.pool_timeout.0, threads.acquire()).await;
        timings.pool += CachedInstant::recent().since(began);
        let permit = permit.and_then(Result::ok).ok_or(RequestError::ThreadTimeout)?;
        // Its commands will be counted again as they are sent.
        nodes.iter().for_each(|&node| router.withdraw_demand(node));
        Ok(permit)
    }

    /// The node of each command that a read would begin with now.
    fn nodes_to_read(&self, key: Key) -> Nodes {
        let is_cached = self.gate(&self.l1_cache).is_some_and(|cache| {
            cache.admits(key, &self.detector) && cache.holds(key, self.thread.elapsed())
        });
        if is_cached
            || self.gate(&self.fleet.bloom_filter).is_some_and(|filter| filter.rules_out(key))
            || self.gate(&self.flights).is_some_and(|flights| flights.has(key))
        {
            return Nodes::new();
        }
        self.read_commands(key).map(|(node, _)| node).collect()
    }

    /// The node of each command that a write would begin with now.
    fn nodes_to_write(&self, key: Key) -> Nodes {
        let primary = |redis_key| self.client.primary(redis_key);
        let has_quota = || self.quotas.borrow().get(&key).is_some_and(|it| it.held.get() > 0);
        match self.keyspace().group(key).kind {
            Kind::String | Kind::Custom => {
                self.keyspace().layout(key).redis_keys(key).map(primary).collect()
            }
            Kind::Counter => Nodes::from([primary(self.increment(key).redis_key)]),
            Kind::Stock if has_quota() => Nodes::new(),
            Kind::Stock => self.buckets_to_try(key).take(1).map(primary).collect(),
        }
    }
}
