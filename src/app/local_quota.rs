//! `purchase: local_quota`: an app takes units in batches and sells them from memory.

use std::rc::Rc;
use std::time::Duration;

use super::{App, RequestError, Timings};
use crate::base::runtime::{CachedInstant, clock};
use crate::client::Op;
use crate::workload::keyspace::{Key, Part};

/// Sales are batched for this long, then recorded in Redis.
const RECORD_AFTER: Duration = Duration::from_millis(100);

impl App {
    /// False if it is sold out.
    pub(super) async fn sell_from_quota(
        self: &Rc<Self>,
        key: Key,
        batch: u32,
        timings: &mut Timings,
    ) -> Result<bool, RequestError> {
        let quota = self.quotas.borrow_mut().entry(key).or_default().clone();
        let began = CachedInstant::recent();
        let patience = self.fleet.apps.pool_timeout.0.max(self.fleet.apps.timeout.0);
        let guard = clock::before(began + patience, quota.refill.lock()).await;
        timings.lock += CachedInstant::recent().since(began);
        let _guard = guard.ok_or(RequestError::Timeout)?;
        if quota.held.get() == 0 {
            quota.held.set(self.take(key, batch, timings).await?);
        }
        let Some(left) = quota.held.get().checked_sub(1) else { return Ok(false) };
        quota.held.set(left);
        if quota.unrecorded.replace(quota.unrecorded.get() + 1) == 0 {
            let app = self.clone();
            let quota = quota.clone();
            self.thread.spawn(async move {
                clock::sleep(RECORD_AFTER).await;
                let record = Op::IncrBy(quota.unrecorded.take()).on(key.at(Part::Sales));
                // The buyer has been told already; nothing waits on the record.
                let _ = app.call_primary(record, &mut Timings::default()).await;
            });
        }
        Ok(true)
    }

    /// Units that cannot be returned are stranded, and the audit shows them.
    pub(super) async fn return_quotas(&self) {
        for (key, quota) in self.quotas.take() {
            if quota.held.get() > 0 {
                let _ = self.give_back(key, quota.held.take().into()).await;
            }
        }
    }
}
