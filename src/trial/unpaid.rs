//! `unpaid`: some buyers never pay, and a sweep puts their units back on sale.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rand::RngExt;
use tokio::sync::watch;

use super::crew::Brief;
use crate::app::{App, Host};
use crate::os::clock::{self, Moment};
use crate::workload::{Request, stream};

/// Where an app runs. A restart puts another instance in it.
pub type Seat = Rc<RefCell<Rc<App>>>;

pub struct Sweep {
    brief: Arc<Brief>,
    stopped: watch::Sender<bool>,
}

impl Sweep {
    pub fn new(brief: &Arc<Brief>) -> Self {
        Self { brief: brief.clone(), stopped: watch::Sender::new(false) }
    }

    /// Takes a confirmed purchase. Orders outlive their app, as they would in a database.
    pub fn hold(&self, host: &Host, seat: &Seat, app: u32, order: &Request) {
        let (key, brief) = (order.key, self.brief.clone());
        let Some(unpaid) = brief.encoder.keyspace.group(key).unpaid else { return };
        if !stream(brief.scenario.seed, app, ("unpaid", order.number))
            .random_bool(unpaid.share.fraction())
        {
            return;
        }
        let (seat, mut stopped) = (seat.clone(), self.stopped.subscribe());
        host.spawn(async move {
            if clock::before(Moment::recent() + unpaid.hold, stopped.wait_for(|&stopped| stopped))
                .await
                .is_none()
            {
                brief.ledger.with_account(key, |account| account.cancelled += 1);
                let app = seat.borrow().clone();
                let returned = app.give_back(key, 1).await.is_ok();
                brief.ledger.with_account(key, |account| account.returned += u64::from(returned));
            }
        });
    }

    /// Orders that are still on hold stay sold.
    pub fn stop(&self) {
        self.stopped.send_replace(true);
    }
}
