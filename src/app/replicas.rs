//! `replicas`: reads are spread over a shard's nodes.

use super::App;
use crate::client::NodeId;
use crate::scenario::ReadFrom;
use crate::workload::keyspace::RedisKey;

impl App {
    /// The node to read `redis_key` from. A shard with no replica left is read at its primary.
    #[inline(always)]
    pub(super) fn reader_of(&self, redis_key: RedisKey) -> NodeId {
        self.client.route(redis_key, |shard| match self.fleet.mitigation.replicas {
            Some(settings) if !shard.replicas.is_empty() => {
                let replicas = &shard.replicas[..shard.replicas.len().min(self.fleet.readers)];
                let choices =
                    replicas.len() as u16 + u16::from(settings.read_from == ReadFrom::All);
                replicas.get(usize::from(self.pick(choices))).copied().unwrap_or(shard.primary)
            }
            _ => shard.primary,
        })
    }
}
