//! Loading hotshard's keys, starting their TTLs, and removing them.

use std::iter;
use std::time::Duration;

use tokio::time::timeout;

use super::footprint::loaded_by;
use super::{Budget, Error, Target};
use crate::app::lifetime;
use crate::base::runtime::CachedInstant;
use crate::client::{self, Command, Op, await_replicas};
use crate::scenario::{Kind, Purchase, Rebuild};
use crate::workload::keyspace::{Key, Part, RedisKey, Stamp};

/// On a user's own server, replicas that are still behind after this long show as misses.
const REPLICA_TIMEOUT: Duration = Duration::from_secs(30);
/// The preload checks the nodes this many times on the way to using up their budget.
const LOAD_STEPS: f64 = 20.0;

impl Target<'_> {
    /// Returns once the replicas have the keys too.
    pub async fn load(&self, budget: &Budget) -> Result<(), Error> {
        let mut commands = self.preload().peekable();
        while !self.plan.scenario.redis.read_only && commands.peek().is_some() {
            let mut left = budget.least() / LOAD_STEPS;
            let step = iter::from_fn(|| {
                let command = commands.next_if(|_| left >= 0.0)?;
                left -= loaded_by(command, self.keyspace());
                self.loaded.update(|count| count + 1);
                Some(command)
            });
            self.batch.send(step).await?;
            budget.check().await?;
        }
        match &self.lab {
            Some(lab) => lab.await_replicas().await?,
            None if self.writes_to_users_server() && self.cluster.reads_replicas() => {
                self.await_own_replicas().await?
            }
            None => {}
        }
        Ok(())
    }

    /// Whether preloaded keys have TTLs for [`Self::start_ttls`] to start.
    pub fn has_ttls(&self) -> bool {
        self.ttl_keys().next().is_some()
    }

    /// Gives preloaded keys their TTLs, counted from `start`, so that the time that the preload
    /// took does not come out of them.
    pub async fn start_ttls(&self, start: CachedInstant) -> Result<(), client::Error> {
        let expire = |key: Key| {
            let expires = start + self.first_life(key).unwrap_or_default();
            self.keyspace().layout(key).redis_keys(key).map(move |redis_key| {
                Op::Expire((expires - CachedInstant::recent()).into()).on(redis_key)
            })
        };
        self.batch.send(self.ttl_keys().flat_map(expire)).await
    }

    /// Removes what was loaded and what the trial made, by name: a proxy offers no SCAN.
    pub async fn clear(&self) -> Result<(), client::Error> {
        let loaded = self.preload().take(self.loaded.get()).map(|command| command.redis_key);
        let made = self.made.iter().flat_map(|made| made.list());
        self.batch.send(loaded.chain(made).map(|redis_key| Op::Unlink.on(redis_key))).await
    }

    /// Every Redis key that holds some of `key`, or that a mechanism keeps beside it for good.
    pub(super) fn redis_keys(&self, key: Key) -> impl Iterator<Item = RedisKey> {
        let quota = matches!(self.plan.mitigation.purchase, Purchase::LocalQuota { .. });
        let sales =
            (quota && self.keyspace().group(key).kind == Kind::Stock).then(|| key.at(Part::Sales));
        self.keyspace().layout(key).redis_keys(key).chain(sales)
    }

    /// The commands that put a Redis key in its first state.
    pub(super) fn set_up(&self, redis_key: RedisKey) -> impl Iterator<Item = Command> {
        let key = redis_key.key;
        let group = self.keyspace().group(redis_key.key);
        let op = match group.kind {
            Kind::String => Some(Op::Set(Stamp::new(0, self.first_life(key)), None)),
            Kind::Counter | Kind::Stock => {
                Some(Op::SetNumber(self.keyspace().first_units(redis_key) as i64))
            }
            Kind::Custom => None,
        };
        op.into_iter()
            .chain((0..group.setup.len() as u16).map(Op::Setup))
            .map(move |op| op.on(redis_key))
    }

    fn preload(&self) -> impl Iterator<Item = Command> {
        let keys =
            (0..self.keyspace().groups().len()).flat_map(|group| self.keyspace().preloaded(group));
        keys.flat_map(|key| self.redis_keys(key)).flat_map(|redis_key| self.set_up(redis_key))
    }

    fn ttl_keys(&self) -> impl Iterator<Item = Key> {
        let expire = !self.plan.scenario.redis.read_only
            && self.plan.mitigation.rebuild != Some(Rebuild::LogicalExpiry);
        let groups = self
            .keyspace()
            .groups()
            .enumerate()
            .filter(move |(_, group)| expire && group.ttl.is_some());
        groups.flat_map(|(index, _)| self.keyspace().preloaded(index))
    }

    /// How long into the trial a preloaded key expires. In a cache that has been running, each is
    /// at a different point of its life.
    fn first_life(&self, key: Key) -> Option<Duration> {
        let group = self.keyspace().group(key);
        let ttl = group.ttl?;
        let [jitter, age] = [key.digest() as u32, (key.digest() >> 32) as u32]
            .map(|bits| f64::from(bits) / 2_f64.powi(32));
        let life = lifetime(ttl, self.plan.mitigation.ttl_jitter, jitter);
        Some(if group.expire_together { life } else { life.mul_f64(1.0 - age) })
    }

    async fn await_own_replicas(&self) -> Result<(), client::Error> {
        let nodes = self.cluster.nodes();
        for shard in &self.cluster.topology().shards {
            let replicas: Vec<_> = shard.replicas.iter().map(|&id| &*nodes[id]).collect();
            timeout(REPLICA_TIMEOUT, await_replicas(&nodes[shard.primary], &replicas))
                .await
                .unwrap_or(Ok(()))?;
        }
        Ok(())
    }
}
