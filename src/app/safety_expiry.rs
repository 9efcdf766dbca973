//! On a user's own server: a counter or a stock that is lost, and made anew by a write, gets its
//! safety expiry again.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use foldhash::HashSet;
use tokio::sync::Notify;

use super::{Host, Unserved};
use crate::client::{Batch, Command, Op, Reply, Router, Ttl};
use crate::keyspace::Place;

/// However many writes go unanswered, a key is sent its expiry at most this often.
const PAUSE: Duration = Duration::from_millis(100);

/// The expiries go on a connection of their own, since the apps' pools may be full.
pub(super) struct Renewals {
    due: RefCell<HashSet<Place>>,
    added: Notify,
}

impl Renewals {
    /// `None` in the lab, where keys have no safety expiry.
    pub fn start(router: &Router) -> Option<Rc<Self>> {
        let life = router.encoder.longest_life?;
        let renewals = Rc::new(Self { due: RefCell::default(), added: Notify::new() });
        let batch = Batch::new(router.cluster.clone(), router.encoder.clone());
        tokio::task::spawn_local(renewals.clone().send(batch, life));
        Some(renewals)
    }

    async fn send(self: Rc<Self>, batch: Batch, life: Ttl) {
        loop {
            self.added.notified().await;
            let places = self.due.take();
            if batch.send(places.iter().map(|&place| Op::Expire(life).on(place))).await.is_err() {
                places.into_iter().for_each(|place| self.add(place));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    fn add(&self, place: Place) {
        self.due.borrow_mut().insert(place);
        self.added.notify_one();
    }
}

impl Host {
    /// Takes the answer to a write of a number. With no answer, the key may be new as well.
    pub(super) fn keep_expiry(&self, command: Command, answer: Result<Reply, Unserved>) {
        let Some(renewals) = &self.renewals else { return };
        let first = match command.op {
            Op::Incr => Reply::Integer(1),
            Op::Decr => Reply::Integer(-1),
            _ => return,
        };
        if answer == Ok(first) {
            // Another slice may have removed the preload already.
            self.router.made.iter().for_each(|made| made.note(command.place));
        }
        if (answer == Ok(first) || answer.is_err_and(Unserved::is_unanswered))
            && self.router.encoder.relies_on_expiry(command.place)
        {
            renewals.add(command.place);
        }
    }
}
