//! Applying and undoing faults on time.

use std::time::Duration;

use futures_util::future::join_all;

use super::{Controls, Effect, Error, Scene, strike, target};
use crate::os::clock::{self, Moment};
use crate::scenario::Fault;

/// For a fault that is still being applied when the trial ends.
const GRACE: Duration = Duration::from_secs(3);

/// What became of one fault.
#[derive(Clone, Debug)]
pub struct Struck {
    pub label: String,
    pub start: Moment,
    /// When it was undone, or a one-off was done; `None` if it lasted to the end.
    pub end: Option<Moment>,
    /// Why it could not be applied or undone.
    pub failure: Option<String>,
}

/// Applies and undoes each fault on time, counting from `start`, until `ended`. Then lifts all that
/// is still in force. A fault whose time never came is left out.
pub async fn play(
    faults: &[Fault],
    controls: &Controls<'_>,
    start: Moment,
    ended: impl Future<Output = ()>,
) -> Vec<Struck> {
    let player = Player { scene: Scene::new(*controls), start };
    let plays = faults.iter().enumerate().map(|(number, fault)| player.play(number, fault));
    let end = async {
        ended.await;
        player.scene.over.send_replace(true);
    };
    let ((), struck) = tokio::join!(end, join_all(plays));
    let mut struck: Vec<_> = struck.into_iter().flatten().collect();
    struck.sort_by_key(|struck| struck.start);
    struck
}

struct Player<'a> {
    scene: Scene<'a>,
    start: Moment,
}

/// How one node's part in a fault ended.
enum Ending {
    InTime,
    WithTheTrial,
}

impl Player<'_> {
    async fn play(&self, number: usize, fault: &Fault) -> Option<Struck> {
        if !self.reach(Some(self.start + fault.at)).await {
            return None;
        }
        let start = Moment::now();
        let see_through = async |node| {
            let applied = strike(number, &fault.action, node, &self.scene);
            let effect = self.within_grace(applied).await?;
            self.finish(effect, fault.lasts.map(|lasts| start + lasts)).await
        };
        let parts = match target::nodes(&fault.action, &self.scene.controls) {
            Ok(nodes) if nodes.is_empty() => vec![see_through(None).await],
            Ok(nodes) => join_all(nodes.into_iter().map(Some).map(see_through)).await,
            Err(error) => vec![Err(error)],
        };
        let lasted = parts.iter().any(|part| matches!(part, Ok(Ending::WithTheTrial)));
        let failure = parts.into_iter().find_map(Result::err).map(|error| error.to_string());
        Some(Struck {
            label: fault.action.to_string(),
            start,
            end: (!lasted).then(Moment::now),
            failure,
        })
    }

    /// Waits for the time to undo `effect`, and undoes it.
    async fn finish(&self, effect: Effect<'_>, undo_at: Option<Moment>) -> Result<Ending, Error> {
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

    /// Waits for `moment`, which may be never. False if the trial ends first.
    async fn reach(&self, moment: Option<Moment>) -> bool {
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
        let _ = self.scene.over.subscribe().wait_for(|&over| over).await;
    }
}
