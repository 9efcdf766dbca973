//! `purchase`: taking a unit of stock, from one key or from its buckets.

use std::rc::Rc;
use std::time::Duration;

use super::{App, Outcome, RequestError, Served, Timings};
use crate::base::runtime::CachedInstant;
use crate::client::{Op, Reply, Script};
use crate::scenario::Purchase;
use crate::workload::keyspace::{Key, RedisKey};

/// How long an app remembers that a stock, or a bucket of it, is empty. Otherwise every buyer
/// after the sell-out would try every bucket.
const EMPTY_TTL: Duration = Duration::from_millis(100);

const MISSING: RequestError = RequestError::Failed("stock key missing");

impl App {
    pub(super) async fn purchase(self: &Rc<Self>, key: Key, timings: &mut Timings) -> Outcome {
        let got_one = match self.fleet.mitigation.purchase {
            Purchase::LocalQuota { batch } => self.sell_from_quota(key, batch, timings).await?,
            Purchase::Naive | Purchase::Lua => self.take(key, 1, timings).await? > 0,
        };
        Ok(if got_one { Served::Bought } else { Served::SoldOut })
    }

    /// Puts units back on sale.
    pub async fn give_back(&self, key: Key, units: u64) -> Result<(), RequestError> {
        let layout = self.keyspace().layout(key);
        let bucket = layout.redis_key(key, 0, self.pick(layout.parts));
        let command = Op::Run(Script::GiveBack, units).on(bucket);
        let reply = self.call_primary(command, &mut Timings::default()).await;
        self.empty_buckets.borrow_mut().remove(&bucket);
        match reply? {
            Reply::Nil => Err(MISSING),
            _ => Ok(()),
        }
    }

    /// Takes up to `limit` units from the first bucket that has any, starting at a random one.
    pub(super) async fn take(
        &self,
        key: Key,
        limit: u32,
        timings: &mut Timings,
    ) -> Result<u32, RequestError> {
        for bucket in self.buckets_to_try(key) {
            let taken = match self.fleet.mitigation.purchase {
                Purchase::Naive => self.check_then_decrement(bucket, timings).await?,
                _ => match self
                    .change_number(Op::Run(Script::Take, limit.into()).on(bucket), timings)
                    .await?
                {
                    Reply::Integer(taken) => taken as u32,
                    _ => return Err(MISSING),
                },
            };
            if taken > 0 {
                return Ok(taken);
            }
            self.remember_empty(bucket);
        }
        Ok(0)
    }

    /// The buckets that are not known to be empty when their turn comes, from a random one.
    /// Where unpaid units come back, no sell-out is final, so that one is asked all the same.
    pub(super) fn buckets_to_try(&self, key: Key) -> impl Iterator<Item = RedisKey> {
        let layout = self.keyspace().layout(key);
        let first = self.pick(layout.parts);
        let may_refill = self.keyspace().group(key).unpaid.is_some();
        (0..layout.parts).filter_map(move |step| {
            let bucket = layout.redis_key(key, 0, (first + step) % layout.parts);
            let until = self.empty_buckets.borrow().get(&bucket).copied();
            let is_empty = until.is_some_and(|until| CachedInstant::recent() < until);
            (!is_empty || step == 0 && may_refill).then_some(bucket)
        })
    }

    fn remember_empty(&self, bucket: RedisKey) {
        let now = CachedInstant::recent();
        let mut empty = self.empty_buckets.borrow_mut();
        if empty.len() == empty.capacity() {
            // The spare capacity keeps these sweeps rare.
            empty.retain(|_, until| *until > now);
            let kept = empty.len();
            empty.reserve(kept);
        }
        empty.insert(bucket, now + EMPTY_TTL);
    }

    /// Other buyers can pass the same check before any of them decrements.
    async fn check_then_decrement(
        &self,
        bucket: RedisKey,
        timings: &mut Timings,
    ) -> Result<u32, RequestError> {
        let Reply::Bulk(left) = self.call_primary(Op::Get.on(bucket), timings).await? else {
            return Err(MISSING);
        };
        if left.number().is_none_or(|left| left <= 0) {
            return Ok(0);
        }
        self.change_number(Op::Decr.on(bucket), timings).await.map(|_| 1)
    }
}
