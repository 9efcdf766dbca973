//! How the slices of a distributed run stay in step, with no coordinator.
//!
//! They leave marks as keys on the server under test. Slice 0 marks that the server has room for a
//! trial, loads its keys and marks the start. The others mark that their requests have ended;
//! slice 0 audits and marks that; the others remove the keys that they made and mark that; slice 0
//! removes the rest.

use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_util::future::try_join_all;
use redis::{FromRedisValue, cmd};
use strum::VariantArray;
use tokio::time::{Instant, timeout};

use super::error::Error;
use crate::client::{self, LONGEST_SILENCE};
use crate::scenario::Slice;
use crate::target::{Target, longest_life};

const POLL: Duration = Duration::from_millis(50);
/// How long slice 0 waits for the others to end a trial, beyond its own end.
const STRAGGLERS: Duration = Duration::from_secs(30);
/// The others' time to hear of the start.
pub const NOTICE: Duration = Duration::from_millis(500);

/// The keys that mark one trial's start and end.
pub struct Barrier<'a> {
    pub target: &'a Target<'a>,
    pub slice: Slice,
    /// Counts the trials of the run.
    pub trial: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Step {
    Admitted,
    Started,
    Ended,
    Audited,
    Cleared,
}

impl Step {
    /// The slices that mark it. The rest wait for them.
    fn markers(self, slices: u32) -> Range<u32> {
        if matches!(self, Self::Admitted | Self::Started | Self::Audited) {
            0..1
        } else {
            1..slices
        }
    }
}

impl Barrier<'_> {
    pub async fn announce(&self, start: SystemTime) -> Result<(), client::Error> {
        let micros = start.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        self.leave(Step::Started, micros as u64).await
    }

    /// The start that slice 0 announces. `early` is the time left until `--start-at`.
    pub async fn await_start(&self, early: Duration) -> Result<SystemTime, Error> {
        Ok(UNIX_EPOCH + Duration::from_micros(self.await_leader(Step::Started, early).await?))
    }

    /// No slice connects its apps until slice 0 has found that the server has room for all.
    pub async fn admit(&self, early: Duration) -> Result<(), Error> {
        match self.slice.index {
            0 => Ok(self.leave(Step::Admitted, 1).await?),
            _ => self.await_leader(Step::Admitted, early).await.map(drop),
        }
    }

    async fn await_leader(&self, step: Step, early: Duration) -> Result<u64, Error> {
        let limit = early + longest_life(&self.target.plan.scenario);
        Ok(timeout(limit, self.await_mark(step, 0)).await.map_err(|_| Error::NoLeader(limit))??)
    }

    /// Marks `step`, or waits for those that do.
    pub async fn pass(&self, step: Step) -> Result<(), client::Error> {
        let markers = step.markers(self.slice.of);
        if markers.contains(&self.slice.index) {
            return self.leave(step, 1).await;
        }
        // A slice that has died is for `merge` to miss; this one's own result still stands.
        let limit = if step == Step::Audited { STRAGGLERS * 2 } else { STRAGGLERS };
        let marked = try_join_all(markers.map(|index| self.await_mark(step, index)));
        timeout(limit, marked).await.map_or(Ok(()), |marked| marked.map(drop))
    }

    pub async fn remove(&self) -> Result<(), client::Error> {
        for &step in Step::VARIANTS {
            for index in step.markers(self.slice.of) {
                self.ask::<()>("UNLINK", step, index, None).await?;
            }
        }
        Ok(())
    }

    async fn leave(&self, step: Step, value: u64) -> Result<(), client::Error> {
        let life = self.target.encoder.longest_life.expect("slices write to a user's own server");
        let life = life.millis().into();
        self.ask("SET", step, self.slice.index, Some((value, "PX", life))).await
    }

    async fn await_mark(&self, step: Step, index: u32) -> Result<u64, client::Error> {
        loop {
            if let Some(value) = self.ask("GET", step, index, None).await? {
                return Ok(value);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Errors are waited out for a while, because the node may be failing over.
    async fn ask<T: FromRedisValue>(
        &self,
        verb: &str,
        step: Step,
        index: u32,
        rest: Option<(u64, &str, u64)>,
    ) -> Result<T, client::Error> {
        let name =
            self.target.keyspace().own_name(&format!("trial-{}:{step:?}:{index}", self.trial));
        let began = Instant::now();
        loop {
            let node = self.target.cluster.owner(name.as_bytes());
            match node.ask(cmd(verb).arg(&name).arg(rest)).await {
                Err(_) if began.elapsed() < LONGEST_SILENCE => tokio::time::sleep(POLL).await,
                Err(
                    client::Error::Unanswered { address, .. }
                    | client::Error::Unreachable { address, .. },
                ) => {
                    self.target.batch.give_up_on(node.id);
                    return Err(client::Error::Silent { address });
                }
                answer => return answer,
            }
            node.hang_up();
        }
    }
}
