//! On a user's own server: a counter or a stock that is lost, and recreated by a write, gets its
//! safety expiry again.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use foldhash::HashSet;
use tokio::sync::Notify;

use super::RequestError;
use crate::client::{Batch, Command, Op, Reply, Router, Ttl};
use crate::workload::keyspace::RedisKey;

/// However many writes go unanswered, a key is sent its expiry at most this often.
const PAUSE: Duration = Duration::from_millis(100);

/// The expiries go on a connection of their own, since the apps' pools may be full.
pub(super) struct Renewals {
    due: RefCell<HashSet<RedisKey>>,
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
            let redis_keys = self.due.take();
            if batch
                .send(redis_keys.iter().map(|&redis_key| Op::Expire(life).on(redis_key)))
                .await
                .is_err()
            {
                redis_keys.into_iter().for_each(|redis_key| self.add(redis_key));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    fn add(&self, redis_key: RedisKey) {
        self.due.borrow_mut().insert(redis_key);
        self.added.notify_one();
    }

    /// Queues a renewal if the answer shows that the write created the key, or if there is none.
    pub fn note(&self, router: &Router, command: Command, answer: Result<Reply, RequestError>) {
        let first = match command.op {
            Op::Incr => Reply::Integer(1),
            Op::Decr => Reply::Integer(-1),
            _ => return,
        };
        if answer == Ok(first) {
            // Another slice may have removed the preload already.
            router.made.iter().for_each(|made| made.note(command.redis_key));
        }
        if (answer == Ok(first) || answer.is_err_and(RequestError::is_unanswered))
            && router.encoder.relies_on_expiry(command.redis_key)
        {
            self.add(command.redis_key);
        }
    }
}
