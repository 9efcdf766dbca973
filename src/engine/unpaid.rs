//! `unpaid`: some buyers never pay, and their units go back on sale after `hold`.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rand::RngExt;
use tokio::sync::watch;

use super::context::WorkerContext;
use crate::app::{App, AppThread};
use crate::base::runtime::{CachedInstant, clock};
use crate::workload::{Request, stream};

/// Where an app runs. A restart puts another instance in it.
pub type AppSlot = Rc<RefCell<Rc<App>>>;

pub struct UnpaidOrders {
    context: Arc<WorkerContext>,
    stopped: watch::Sender<bool>,
}

impl UnpaidOrders {
    pub fn new(context: &Arc<WorkerContext>) -> Self {
        Self { context: context.clone(), stopped: watch::Sender::new(false) }
    }

    /// Takes a confirmed purchase. Orders outlive their app, as they would in a database.
    pub fn hold(&self, thread: &AppThread, slot: &AppSlot, app: u32, order: &Request) {
        let key = order.key;
        let context = self.context.clone();
        let Some(unpaid) = context.encoder.keyspace.group(key).unpaid else { return };
        if !stream("unpaid", &[context.scenario.seed, app.into(), order.number])
            .random_bool(unpaid.share.fraction())
        {
            return;
        }
        let slot = slot.clone();
        let mut stopped = self.stopped.subscribe();
        thread.spawn(async move {
            let deadline = CachedInstant::recent() + unpaid.hold;
            if clock::before(deadline, stopped.wait_for(|&stopped| stopped)).await.is_none() {
                context.ledger.with_account(key, |account| account.cancelled += 1);
                let app = slot.borrow().clone();
                let returned = app.give_back(key, 1).await.is_ok();
                context.ledger.with_account(key, |account| account.returned += u64::from(returned));
            }
        });
    }

    /// Orders that are still on hold stay sold.
    pub fn stop(&self) {
        self.stopped.send_replace(true);
    }
}
