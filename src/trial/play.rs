//! The life of one trial: open the stage, perform, audit, clean up.

use super::clean_up::CleanUp;
use super::performance::Performance;
use super::slice::{Marks, Step};
use super::stage::Stage;
use super::{Error, Event, Observer, Rig, audit};
use crate::results::{Trial, Warning};
use crate::scenario::TrialPlan;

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
        let marks =
            self.options.slice.map(|slice| Marks { stage, slice, trial: self.played.get() });
        let (marks, clean_up) = (marks.as_ref(), CleanUp::new(stage, observer));
        let (mut trial, mut origin) = (None, None);
        let measured = async {
            let performance =
                self.unless_interrupted(Performance::set_up(self, stage, marks)).await?;
            let brief = performance.brief.clone();
            origin = brief.origin.clone();
            let (measured, cut_short) = performance.play(observer).await;
            let trial = trial.insert(measured);
            trial.warnings.extend(self.doubts.iter().cloned());
            if stage.lab.is_none() || trial.origin.as_ref().is_some_and(|origin| origin.real) {
                trial.judge();
                observer(Event::Measured(trial));
            }
            cut_short.map_or(Ok(()), Err)?;
            self.pass(&clean_up, marks, Step::Ended).await?;
            let audit = clean_up.retry("show what it holds", async || {
                audit::audit(stage, &brief, self.leads()).await
            });
            (trial.stock, trial.counters) =
                self.unless_interrupted(async { Ok(audit.await?) }).await?;
            trial.complete = true;
            self.pass(&clean_up, marks, Step::Audited).await
        };
        let stopped = measured.await.err();
        self.played.update(|played| played + 1);

        let (removed, closed) =
            tokio::join!(self.remove_keys(stage, &clean_up, marks, stopped.is_none()), async {
                match &origin {
                    Some(origin) => {
                        clean_up
                            .wait_for("the database to drop hotshard's tables", origin.close())
                            .await
                    }
                    None => Ok(()),
                }
            });
        let keys_left = removed.err().map(|failure| Warning::KeysLeft {
            prefix: stage.prefix.clone(),
            reason: failure.to_string(),
        });
        if let Some(trial) = &mut trial {
            trial.warnings.extend(keys_left.clone());
            trial.judge();
        }
        let left = keys_left
            .map(Error::KeysLeft)
            .into_iter()
            .chain(closed.err().map(Error::from))
            .reduce(Error::and);
        let interrupted =
            (left.is_some() && self.interrupt.is_raised()).then_some(Error::Interrupted);
        Played { trial, error: stopped.or(interrupted).into_iter().chain(left).reduce(Error::and) }
    }

    /// Slices that are still `in_step` leave together, so none removes the next trial's keys.
    async fn remove_keys(
        &self,
        stage: &Stage<'_>,
        clean_up: &CleanUp<'_>,
        marks: Option<&Marks<'_>>,
        in_step: bool,
    ) -> Result<(), Error> {
        if stage.is_guest() {
            clean_up.retry("remove hotshard's keys", async || stage.clear().await).await?;
        }
        match self.pass(clean_up, marks.filter(|_| in_step), Step::Cleared).await {
            Ok(()) | Err(Error::Interrupted) => {}
            Err(error) => return Err(error),
        }
        match marks.filter(|_| self.leads()) {
            Some(marks) => Ok(marks.remove().await?),
            None => Ok(()),
        }
    }

    async fn pass(
        &self,
        clean_up: &CleanUp<'_>,
        marks: Option<&Marks<'_>>,
        step: Step,
    ) -> Result<(), Error> {
        let Some(marks) = marks else { return Ok(()) };
        let passed =
            clean_up.wait_for("word from the other slices, through the server", marks.pass(step));
        self.unless_interrupted(async { Ok(passed.await?) }).await
    }
}
