//! The steps after the load, which may meet a server that is failing over or has stopped answering.

use std::cell::OnceCell;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::event::{Event, Observer};
use crate::base::Address;
use crate::client::{self, LONGEST_SILENCE};
use crate::target::Target;

/// Failures are tried again for this long after the first, over all steps together.
const RETRY_TIME: Duration = Duration::from_secs(5);
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(500);
/// A wait is worth a line once it has lasted this long.
pub(super) const LONG_WAIT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(100);

pub struct CleanUp<'a> {
    target: &'a Target<'a>,
    observer: Observer<'a>,
    retry_until: OnceCell<Instant>,
}

impl<'a> CleanUp<'a> {
    pub fn new(target: &'a Target<'a>, observer: Observer<'a>) -> Self {
        Self { target, observer, retry_until: OnceCell::new() }
    }

    /// Runs `attempt` again, on new connections, while it fails as it would during a failover.
    /// `purpose` completes "waiting for the node to".
    pub async fn retry<T>(
        &self,
        purpose: &str,
        attempt: impl AsyncFn() -> Result<T, client::Error>,
    ) -> Result<T, client::Error> {
        let mut replicas_met = 0;
        loop {
            let error = tokio::select! {
                never = self.tell_of_silence(purpose) => never,
                done = attempt() => match done {
                    Err(error) if error.may_pass() && self.target.batch.silent_node(LONGEST_SILENCE).is_none() => error,
                    done => return done,
                },
            };
            let until = *self.retry_until.get_or_init(|| {
                self.tell_of_redis(&format!("a server to {purpose}: {error}"));
                Instant::now() + RETRY_TIME
            });
            if Instant::now() >= until {
                return Err(error);
            }
            sleep(PAUSE_BETWEEN_TRIES).await;
            replicas_met += u32::from(error.met_replica());
            // A managed server's address leads a new connection to the new primary. Where it does
            // not, the replica is asked. If it will not say, the next attempt fails as this one did.
            if replicas_met > 1 {
                let _ = timeout(LONG_WAIT, self.target.cluster.follow_demotion()).await;
            }
            self.target.cluster.nodes().iter().for_each(|node| node.hang_up());
            self.target.batch.reconnect();
        }
    }

    /// Says `what` it waits for, if `work` takes long.
    pub async fn wait_for<T>(&self, what: &str, work: impl Future<Output = T>) -> T {
        let tell = async {
            sleep(LONG_WAIT).await;
            (self.observer)(Event::Waiting(what));
            std::future::pending().await
        };
        tokio::select! {
            done = work => done,
            never = tell => never,
        }
    }

    /// The lab's faults are the scenario's own, so a wait for it is no news.
    fn tell_of_redis(&self, what: &str) {
        if self.target.lab.is_none() {
            (self.observer)(Event::Waiting(what));
        }
    }

    async fn tell_of_silence(&self, purpose: &str) -> ! {
        let silent: Address = loop {
            sleep(POLL).await;
            if let Some(address) = self.target.batch.silent_node(LONG_WAIT) {
                break address;
            }
        };
        self.tell_of_redis(&format!("{silent} to {purpose}: it has stopped answering"));
        std::future::pending().await
    }
}
