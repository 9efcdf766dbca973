//! How the slices of a distributed run stay in step, with no coordinator.
//!
//! Slice 0 loads each trial's keys, then leaves its start time in a key on the server under test.
//! The others wait for that key, and each leaves one of its own when it is done. Slice 0 waits for
//! those, then removes all that it loaded.

use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use redis::{Cmd, FromRedisValue, cmd};

use super::Error;
use super::stage::{Stage, longest_life};
use crate::client;

const POLL: Duration = Duration::from_millis(50);
/// How long slice 0 waits for the others to end a trial, beyond its own end.
const STRAGGLERS: Duration = Duration::from_secs(30);
/// The others' time to hear of the start.
pub const NOTICE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    /// From 0.
    pub index: u32,
    pub of: u32,
}

impl FromStr for Slice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(index, of): (&str, &str)| {
            Some(Self { index: index.parse().ok()?, of: of.parse().ok()? })
        };
        let slice = text.split_once('/').and_then(parse).filter(|slice| slice.index < slice.of);
        slice.ok_or("expected I/N, with I from 0 to N-1, such as 0/4")
    }
}

/// The keys that mark one trial's start and end.
pub struct Marks<'a> {
    pub stage: &'a Stage<'a>,
    pub slice: Slice,
    /// Counts the trials of the run.
    pub trial: u32,
}

impl Marks<'_> {
    pub async fn announce(&self, start: SystemTime) -> Result<(), client::Error> {
        let micros = start.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        self.leave(0, micros as u64).await
    }

    /// The start that slice 0 announces. `early` is the time left until `--start-at`.
    pub async fn await_start(&self, early: Duration) -> Result<SystemTime, Error> {
        let patience = early + longest_life(&self.stage.plan.scenario);
        let micros = tokio::time::timeout(patience, self.await_mark(0))
            .await
            .map_err(|_| Error::NoLeader(patience))?;
        Ok(UNIX_EPOCH + Duration::from_micros(micros))
    }

    /// Says that this slice's requests have ended. Slice 0 waits to hear it from the others.
    pub async fn finish(&self) -> Result<(), client::Error> {
        if self.slice.index > 0 {
            return self.leave(self.slice.index, 1).await;
        }
        let all_done =
            futures_util::future::join_all((1..self.slice.of).map(|index| self.await_mark(index)));
        // A slice that has died is for `merge` to miss; this one's own result still stands.
        let _ = tokio::time::timeout(STRAGGLERS, all_done).await;
        Ok(())
    }

    pub async fn remove(&self) -> Result<(), client::Error> {
        for index in 0..self.slice.of {
            self.ask::<()>(index, "UNLINK", |_| ()).await?;
        }
        Ok(())
    }

    async fn leave(&self, index: u32, value: u64) -> Result<(), client::Error> {
        let life = longest_life(&self.stage.plan.scenario).as_millis() as u64;
        self.ask(index, "SET", |set| _ = set.arg((value, "PX", life))).await
    }

    /// Errors are waited out, because the node may be failing over.
    async fn await_mark(&self, index: u32) -> u64 {
        loop {
            if let Ok(Some(value)) = self.ask(index, "GET", |_| ()).await {
                return value;
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn ask<T: FromRedisValue>(
        &self,
        index: u32,
        verb: &str,
        rest: impl FnOnce(&mut Cmd),
    ) -> Result<T, client::Error> {
        let name = self.stage.keyspace().own_name(&format!("trial-{}:slice-{index}", self.trial));
        let mut command = cmd(verb);
        rest(command.arg(&name));
        self.stage.cluster.owner(name.as_bytes()).ask(&command).await
    }
}
