//! Applying and undoing faults on time.

use std::time::Duration;

use futures_util::future::join_all;

use super::context::FaultContext;
use super::{Effect, Error, inject, kill, nodes};
use crate::base::runtime::{CachedInstant, clock};
use crate::client::NodeId;
use crate::scenario::Fault;

/// For a fault that is still being applied when the trial ends.
const GRACE: Duration = Duration::from_secs(3);

/// What became of one fault.
#[derive(Clone, Debug)]
pub struct Injected {
    pub label: String,
    pub start: CachedInstant,
    /// When it was undone, or a one-off was done; `None` if it lasted to the end.
    pub end: Option<CachedInstant>,
    /// Why it could not be applied or undone.
    pub failure: Option<String>,
    /// Those of its nodes that it lasted to the end on, and that are dead.
    pub left_dead: Vec<NodeId>,
}

/// Applies and undoes each fault on time, counting from `start`, until `ended`. Then lifts all that
/// is still in force, but revives no server. A fault whose time never came is left out.
pub async fn run_schedule(
    faults: &[Fault],
    context: &FaultContext<'_>,
    start: CachedInstant,
    ended: impl Future<Output = ()>,
) -> Vec<Injected> {
    let scheduler = Scheduler { context, start };
    let schedules =
        faults.iter().enumerate().map(|(number, fault)| scheduler.run_schedule(number, fault));
    let end = async {
        ended.await;
        scheduler.context.state.over.send_replace(true);
    };
    let ((), injected) = tokio::join!(end, join_all(schedules));
    kill::keep_survivors_readable(context).await;
    let mut injected: Vec<_> = injected.into_iter().flatten().collect();
    injected.sort_by_key(|injected| injected.start);
    injected
}

/// Applies the scenario's fault of this `number` now. One that lasts with no `for` never returns.
pub async fn run_one(number: usize, fault: &Fault, context: &FaultContext<'_>) -> Injected {
    Scheduler { context, start: CachedInstant::now() }.run(number, fault).await
}

struct Scheduler<'a> {
    context: &'a FaultContext<'a>,
    start: CachedInstant,
}

/// How one node's part in a fault ended.
enum Ending {
    InTime,
    WithTheTrial,
}

impl Scheduler<'_> {
    async fn run_schedule(&self, number: usize, fault: &Fault) -> Option<Injected> {
        let is_due = self.reach(Some(self.start + fault.at)).await;
        if is_due { Some(self.run(number, fault).await) } else { None }
    }

    async fn run(&self, number: usize, fault: &Fault) -> Injected {
        let start = CachedInstant::now();
        let see_through = async |node| {
            let applied = inject(number, &fault.action, node, self.context);
            let effect = self.within_grace(applied).await?;
            self.finish(effect, fault.lasts.map(|lasts| start + lasts)).await
        };
        let nodes = nodes::nodes(&fault.action, self.context);
        let mut left_dead = nodes.as_ref().cloned().unwrap_or_default();
        let parts = match nodes {
            Ok(nodes) if nodes.is_empty() => vec![see_through(None).await],
            Ok(nodes) => join_all(nodes.into_iter().map(Some).map(see_through)).await,
            Err(error) => vec![Err(error)],
        };
        let lasted = parts.iter().any(|part| matches!(part, Ok(Ending::WithTheTrial)));
        left_dead.retain(|node| lasted && self.context.is_dead(node));
        let failure = parts.into_iter().find_map(Result::err).map(|error| error.to_string());
        Injected {
            label: fault.action.to_string(),
            start,
            end: (!lasted).then(CachedInstant::now),
            failure,
            left_dead: left_dead.iter().map(|node| node.id).collect(),
        }
    }

    /// Waits for the time to undo `effect`, and undoes it.
    async fn finish(
        &self,
        effect: Effect<'_>,
        undo_at: Option<CachedInstant>,
    ) -> Result<Ending, Error> {
        match effect {
            Effect::Done => {}
            Effect::Reversible(_) if undo_at.is_none() => {}
            Effect::Reversible(undo) if self.reach(undo_at).await => {
                self.within_grace(undo).await?
            }
            Effect::Reversible(_) => return Ok(Ending::WithTheTrial),
            Effect::Lasting(undo) if self.reach(undo_at).await => undo.await?,
            Effect::Lasting(undo) => return undo.await.map(|()| Ending::WithTheTrial),
        }
        Ok(Ending::InTime)
    }

    /// Waits until a time, which may never come. False if the trial ends first.
    async fn reach(&self, moment: Option<CachedInstant>) -> bool {
        tokio::select! {
            biased;
            () = self.ended() => false,
            () = clock::sleep_until(moment.unwrap_or(self.start)), if moment.is_some() => true,
        }
    }

    async fn within_grace<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let overdue = async {
            self.ended().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            done = work => done,
            () = overdue => Err(Error::Unfinished),
        }
    }

    async fn ended(&self) {
        let _ = self.context.state.over.subscribe().wait_for(|&over| over).await;
    }
}
