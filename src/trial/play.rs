//! The life of one trial: open the stage, perform, audit, clean up.

use std::time::Duration;

use foldhash::HashSet;

use super::performance::Performance;
use super::slice::{Marks, Step};
use super::stage::Stage;
use super::{Error, Event, Observer, Rig, audit};
use crate::client;
use crate::keyspace::Place;
use crate::results::{Trial, Warning};
use crate::scenario::TrialPlan;

/// The audit and the clean-up may meet a node that is still failing over.
const TRIES: u32 = 5;
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_secs(1);

/// What was measured of a trial, and what went wrong. There can be both.
#[derive(Debug)]
pub struct Played {
    pub trial: Option<Trial>,
    pub error: Option<Error>,
}

impl Played {
    pub fn into_result(self) -> Result<Trial, Error> {
        match (self.trial, self.error) {
            (Some(trial), None) => Ok(trial),
            (_, error) => Err(error.unwrap_or(Error::Interrupted)),
        }
    }
}

impl Rig {
    /// Plays one trial, and leaves none of its keys or processes behind.
    pub async fn play(&self, plan: &TrialPlan, observer: Observer<'_>) -> Played {
        observer(Event::Preparing(plan));
        let stage = match self.unless_interrupted(Stage::open(self, plan)).await {
            Ok(stage) => stage,
            Err(error) => return Played { trial: None, error: Some(error) },
        };
        tokio::select! {
            played = self.play_on(&stage, observer) => played,
            never = stage.cluster.follow() => match never {},
        }
    }

    async fn play_on(&self, stage: &Stage<'_>, observer: Observer<'_>) -> Played {
        let number = self.played.replace(self.played.get() + 1);
        let marks = self.options.slice.map(|slice| Marks { stage, slice, trial: number });
        let (mut trial, mut created) = (None, HashSet::default());
        let measured = async {
            let set_up = Performance::set_up(self, stage, marks.as_ref());
            let performance = self.unless_interrupted(set_up).await?;
            let brief = performance.brief.clone();
            let (measured, made, cut_short) = performance.play(observer).await;
            created = made;
            let trial = trial.insert(measured);
            trial.warnings.extend(self.doubts.iter().cloned());
            cut_short.map_or(Ok(()), Err)?;
            self.pass(marks.as_ref(), Step::Ended).await?;
            (trial.stock, trial.counters) =
                persist(async || audit::audit(stage, &brief, self.leads()).await).await?;
            trial.complete = true;
            self.pass(marks.as_ref(), Step::Audited).await?;
            match &brief.origin {
                Some(origin) => Ok(origin.close().await?),
                None => Ok(()),
            }
        };
        let mut error = measured.await.err();

        if let Err(failure) = self.clean_up(stage, &created, marks.as_ref(), error.is_none()).await
        {
            let warning =
                Warning::KeysLeft { prefix: stage.prefix.clone(), reason: failure.to_string() };
            trial.iter_mut().for_each(|trial| trial.warnings.push(warning.clone()));
            error = Some(Error::KeysLeft(warning));
        }
        trial.iter_mut().for_each(Trial::judge);
        Played { trial, error }
    }

    /// Slices that are still `in_step` leave together, so none removes the next trial's keys.
    async fn clean_up(
        &self,
        stage: &Stage<'_>,
        created: &HashSet<Place>,
        marks: Option<&Marks<'_>>,
        in_step: bool,
    ) -> Result<(), Error> {
        if stage.is_guest() {
            persist(async || stage.clear(created).await).await?;
        }
        match self.pass(marks.filter(|_| in_step), Step::Cleared).await {
            Ok(()) | Err(Error::Interrupted) => {}
            Err(error) => return Err(error),
        }
        match marks.filter(|_| self.leads()) {
            Some(marks) => Ok(persist(async || marks.remove().await).await?),
            None => Ok(()),
        }
    }

    async fn pass(&self, marks: Option<&Marks<'_>>, step: Step) -> Result<(), Error> {
        let Some(marks) = marks else { return Ok(()) };
        self.unless_interrupted(async { Ok(persist(async || marks.pass(step).await).await?) }).await
    }
}

async fn persist<T>(
    attempt: impl AsyncFn() -> Result<T, client::Error>,
) -> Result<T, client::Error> {
    for _ in 1..TRIES {
        match attempt().await {
            Err(error) if error.may_pass() => tokio::time::sleep(PAUSE_BETWEEN_TRIES).await,
            done => return done,
        }
    }
    attempt().await
}
