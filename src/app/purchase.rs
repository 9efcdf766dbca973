//! `purchase`: taking a unit of stock, from one key or from its buckets.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use foldhash::HashMap;

use super::{App, Journey, Outcome, Served, Unserved};
use crate::client::{Op, Reply, Script};
use crate::keyspace::{Key, Place};
use crate::os::clock::Moment;
use crate::scenario::Purchase;

/// How long an app believes that a bucket is empty. Without that belief, every buyer after the
/// sell-out would try every bucket.
const STAYS_EMPTY: Duration = Duration::from_millis(100);

const MISSING: Unserved = Unserved::Failed("stock key missing");

/// When each empty bucket is worth another look.
#[derive(Default)]
pub(super) struct EmptyBuckets(RefCell<HashMap<Place, Moment>>);

impl App {
    pub(super) async fn purchase(self: &Rc<Self>, key: Key, journey: &mut Journey) -> Outcome {
        let got_one = match self.fleet.mitigation.purchase {
            Purchase::LocalQuota { batch } => self.sell_from_quota(key, batch, journey).await?,
            Purchase::Naive | Purchase::Lua => self.take(key, 1, journey).await? > 0,
        };
        Ok(if got_one { Served::Bought } else { Served::SoldOut })
    }

    /// Puts units back on sale.
    pub async fn give_back(&self, key: Key, units: u64) -> Result<(), Unserved> {
        let layout = self.keyspace().layout(key);
        let bucket = layout.place(key, 0, self.pick(layout.parts));
        match self
            .call_primary(Op::Run(Script::GiveBack, units).on(bucket), &mut Journey::default())
            .await?
        {
            Reply::Nil => Err(MISSING),
            _ => Ok(()),
        }
    }

    /// Takes up to `most` units from the first bucket that has any, starting at a random one.
    pub(super) async fn take(
        &self,
        key: Key,
        most: u32,
        journey: &mut Journey,
    ) -> Result<u32, Unserved> {
        let (layout, purchase) = (self.keyspace().layout(key), self.fleet.mitigation.purchase);
        let remembers = layout.parts > 1 || matches!(purchase, Purchase::LocalQuota { .. });
        let first = self.pick(layout.parts);
        for bucket in
            (0..layout.parts).map(|step| layout.place(key, 0, (first + step) % layout.parts))
        {
            if self
                .empty_buckets
                .0
                .borrow()
                .get(&bucket)
                .is_some_and(|&until| Moment::recent() < until)
            {
                continue;
            }
            let taken = match purchase {
                Purchase::Naive => self.check_then_decrement(bucket, journey).await?,
                _ => match self
                    .change_number(Op::Run(Script::Take, most.into()).on(bucket), journey)
                    .await?
                {
                    Reply::Integer(taken) => taken as u32,
                    _ => return Err(MISSING),
                },
            };
            if taken > 0 {
                return Ok(taken);
            }
            if remembers {
                self.empty_buckets.0.borrow_mut().insert(bucket, Moment::recent() + STAYS_EMPTY);
            }
        }
        Ok(0)
    }

    /// Other buyers can pass the same check before any of them decrements.
    async fn check_then_decrement(
        &self,
        bucket: Place,
        journey: &mut Journey,
    ) -> Result<u32, Unserved> {
        let Reply::Bulk(left) = self.call_primary(Op::Get.on(bucket), journey).await? else {
            return Err(MISSING);
        };
        if left.number().is_none_or(|left| left <= 0) {
            return Ok(0);
        }
        self.change_number(Op::Decr.on(bucket), journey).await.map(|_| 1)
    }
}
