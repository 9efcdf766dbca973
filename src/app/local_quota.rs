//! `purchase: local_quota`: an app takes units in batches and sells them from memory.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::Mutex;

use super::{App, Journey, Unserved};
use crate::client::Op;
use crate::keyspace::{Key, Part};
use crate::os::clock::{self, Moment};

/// Sales are recorded in Redis this long after they are made, together.
const RECORD_AFTER: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Quotas(RefCell<HashMap<Key, Rc<Quota>>>);

#[derive(Default)]
struct Quota {
    held: Cell<u32>,
    unrecorded: Cell<u64>,
    /// One buyer fetches the next batch while the others wait.
    counter: Mutex<()>,
}

impl App {
    /// False if there is no unit to be had.
    pub(super) async fn sell_from_quota(
        self: &Rc<Self>,
        key: Key,
        batch: u32,
        journey: &mut Journey,
    ) -> Result<bool, Unserved> {
        let quota = self.quotas.0.borrow_mut().entry(key).or_default().clone();
        let began = Moment::recent();
        let turn = clock::before(began + self.fleet.apps.pool_timeout, quota.counter.lock()).await;
        journey.lock += Moment::recent().since(began);
        let _turn = turn.ok_or(Unserved::Timeout)?;
        if quota.held.get() == 0 {
            quota.held.set(self.take(key, batch, journey).await?);
        }
        let Some(left) = quota.held.get().checked_sub(1) else { return Ok(false) };
        quota.held.set(left);
        if quota.unrecorded.replace(quota.unrecorded.get() + 1) == 0 {
            let (app, quota) = (self.clone(), quota.clone());
            self.host.spawn(async move {
                clock::sleep(RECORD_AFTER).await;
                let record = Op::IncrBy(quota.unrecorded.take()).on(key.at(Part::Sales));
                // The buyer has been told already; nothing waits on the record.
                let _ = app.call_primary(record, &mut Journey::default()).await;
            });
        }
        Ok(true)
    }

    /// Units that cannot be returned are stranded, and the audit shows them.
    pub(super) async fn return_quotas(&self) {
        for (key, quota) in self.quotas.0.take() {
            if quota.held.get() > 0 {
                let _ = self.give_back(key, quota.held.take().into()).await;
            }
        }
    }
}
