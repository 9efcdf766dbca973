//! `l1_cache.invalidate`: how an app's L1 cache learns of writes.

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::try_join_all;
use redis::{Cmd, cmd};

use super::App;
use crate::base::runtime::{CachedInstant, clock};
use crate::client::{self, Notice, Op, Subscription};
use crate::scenario::Invalidate;
use crate::workload::keyspace::{Key, Keyspace, Part};

const PAUSE_BEFORE_RECONNECT: Duration = Duration::from_millis(100);

/// The command that starts the messages, if there are any.
pub fn subscribe_command(how: Invalidate, keyspace: &Keyspace) -> Option<Cmd> {
    match how {
        Invalidate::Ttl => None,
        Invalidate::Pubsub => Some(cmd("SUBSCRIBE").arg(keyspace.channel()).clone()),
        Invalidate::Tracking => Some(
            cmd("CLIENT")
                .arg(("TRACKING", "ON", "BCAST", "PREFIX"))
                .arg(keyspace.common_prefix())
                .clone(),
        ),
    }
}

impl App {
    /// Drops a key that this app has written from its own cache and, with `pubsub`, from all.
    #[inline]
    pub(super) fn invalidate(&self, key: Key) {
        let Some(cache) = &self.l1_cache else { return };
        cache.entries.borrow_mut().remove(key);
        if cache.settings.invalidate == Invalidate::Pubsub {
            self.send_and_forget(Op::Announce.on(key.at(Part::Whole)));
        }
    }

    pub(super) async fn subscribe(&self) -> Result<Vec<Subscription>, client::Error> {
        try_join_all(
            self.feeds()
                .into_iter()
                .map(async |(shard, command)| self.open_feed(shard, &command).await),
        )
        .await
    }

    /// Listens on the subscriptions that are already open, or else opens them.
    pub(super) fn listen(self: &Rc<Self>, open: Vec<Subscription>) {
        let mut open = open.into_iter();
        for (shard, command) in self.feeds() {
            self.listeners.borrow_mut().spawn_local(self.clone().keep_listening(
                shard,
                command,
                open.next(),
            ));
        }
    }

    /// The shards to listen to. A published message reaches every node; tracking needs each shard.
    fn feeds(&self) -> Vec<(usize, Cmd)> {
        let how = self.l1_cache.as_ref().map_or(Invalidate::Ttl, |cache| cache.settings.invalidate);
        let Some(command) = subscribe_command(how, self.keyspace()) else { return Vec::new() };
        let shards = self.thread.router.cluster.topology().shards.len();
        let wanted =
            |shard: &usize| how == Invalidate::Tracking || *shard == self.number as usize % shards;
        (0..shards).filter(wanted).map(|shard| (shard, command.clone())).collect()
    }

    async fn open_feed(&self, shard: usize, command: &Cmd) -> Result<Subscription, client::Error> {
        let router = &self.thread.router;
        Subscription::open(router, router.cluster.topology().shards[shard].primary, command).await
    }

    /// Whatever was cached while a subscription was down may have missed its message, so the
    /// cache is emptied both when the subscription drops and when it is back.
    async fn keep_listening(
        self: Rc<Self>,
        shard: usize,
        command: Cmd,
        mut open: Option<Subscription>,
    ) {
        let entries = &self.l1_cache.as_ref().expect("only an L1 cache has feeds").entries;
        loop {
            if let Some(mut subscription) = open {
                while let Some(notice) = subscription.next().await {
                    self.thread.invalidations.update(|count| count + 1);
                    match notice {
                        Notice::Changed(names) => {
                            let keys =
                                names.iter().filter_map(|name| self.keyspace().recognise(name));
                            keys.for_each(|key| entries.borrow_mut().remove(key));
                        }
                        Notice::Flushed => entries.borrow_mut().clear(),
                    }
                }
                entries.borrow_mut().clear();
            }
            open = self.open_feed(shard, &command).await.ok();
            match open {
                Some(_) => entries.borrow_mut().clear(),
                None => clock::sleep_until(CachedInstant::now() + PAUSE_BEFORE_RECONNECT).await,
            }
        }
    }
}
