//! Loading hotshard's keys, starting their TTLs, and removing them.

use std::iter;
use std::time::Duration;

use redis::{Value, cmd};

use super::{Budget, Stage};
use crate::app::lifetime;
use crate::client::{self, Command, Op};
use crate::keyspace::{Key, Part, Place, Stamp};
use crate::os::clock::Moment;
use crate::scenario::{Kind, Purchase, Rebuild};
use crate::trial::Error;
use crate::trial::footprint::loaded_by;

/// Replicas acknowledge once a second.
const REPLICA_POLL: Duration = Duration::from_millis(200);
const REPLICA_POLLS: u32 = 150;
/// The preload looks at the nodes each time that it has used one of this many parts of their budget.
const LOAD_STEPS: f64 = 20.0;

impl Stage<'_> {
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
            None if self.is_guest() && self.plan.mitigation.replicas.is_some() => {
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
    pub async fn start_ttls(&self, start: Moment) -> Result<(), client::Error> {
        let expire = |key: Key| {
            let expires = start + self.first_life(key).unwrap_or_default();
            self.keyspace()
                .layout(key)
                .places(key)
                .map(move |place| Op::Expire((expires - Moment::recent()).into()).on(place))
        };
        self.batch.send(self.ttl_keys().flat_map(expire)).await
    }

    /// Removes what was loaded and what the trial made, by name: a proxy offers no SCAN.
    pub async fn clear(&self) -> Result<(), client::Error> {
        let loaded = self.preload().take(self.loaded.get()).map(|command| command.place);
        let made = self.made.iter().flat_map(|made| made.list());
        self.batch.send(loaded.chain(made).map(|place| Op::Unlink.on(place))).await
    }

    /// Every place that holds some of `key`, or that a mechanism keeps beside it for good.
    pub(super) fn places(&self, key: Key) -> impl Iterator<Item = Place> {
        let quota = matches!(self.plan.mitigation.purchase, Purchase::LocalQuota { .. });
        let sales =
            (quota && self.keyspace().group(key).kind == Kind::Stock).then(|| key.at(Part::Sales));
        self.keyspace().layout(key).places(key).chain(sales)
    }

    /// The commands that put a place in its first state.
    pub(super) fn set_up(&self, place: Place) -> impl Iterator<Item = Command> {
        let (key, group) = (place.key, self.keyspace().group(place.key));
        let units = group.units.unwrap_or(0);
        let number = match (place.part, u64::from(self.keyspace().layout(key).parts)) {
            (Part::Piece(bucket), buckets) => {
                units / buckets + u64::from(u64::from(bucket) < units % buckets)
            }
            (Part::Sales, _) => 0,
            _ => units,
        };
        let op = match group.kind {
            Kind::String => Some(Op::Set(Stamp::new(0, self.first_life(key)), None)),
            Kind::Counter | Kind::Stock => Some(Op::SetNumber(number as i64)),
            Kind::Custom => None,
        };
        op.into_iter()
            .chain((0..group.setup.len() as u16).map(Op::Setup))
            .map(move |op| op.on(place))
    }

    fn preload(&self) -> impl Iterator<Item = Command> {
        let keys =
            (0..self.keyspace().groups().len()).flat_map(|group| self.keyspace().preloaded(group));
        keys.flat_map(|key| self.places(key)).flat_map(|place| self.set_up(place))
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

    /// Replicas that stay behind are left to show as misses.
    async fn await_own_replicas(&self) -> Result<(), client::Error> {
        for primary in self.cluster.primaries() {
            let role =
                async || primary.ask::<(Value, u64, Vec<(Value, Value, u64)>)>(&cmd("ROLE")).await;
            let (_, written, _) = role().await?;
            for _ in 0..REPLICA_POLLS {
                if role().await?.2.iter().all(|&(_, _, received)| received >= written) {
                    break;
                }
                tokio::time::sleep(REPLICA_POLL).await;
            }
        }
        Ok(())
    }
}
