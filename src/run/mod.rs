//! A run from start to end: [`run`] is the whole job.

mod barrier;
mod calibrate;
mod clean_up;
mod context;
mod counted;
mod drift;
mod error;
mod event;
mod failovers;
mod folder;
mod headroom;
mod lab;
mod measurements;
mod options;
mod prepared;
mod queue;
mod result;
mod runner;
mod service;
mod store;
mod trial;
mod untested;
mod warnings;

pub use error::Error;
pub use event::{Event, Observer, TickEnded};
pub use folder::Folder;
pub use lab::{LabEvent, lab};
pub use options::{Mode, Options};
use runner::Runner;
pub use store::Finished;
use store::Store;

use crate::scenario::Plan;

/// Checks the plan, measures 1x, runs and judges each trial, stores the result and draws the report.
///
/// `confirm` puts a question to the user. It fails only before any load: an error after that is
/// part of [`Finished`], beside what was measured.
pub async fn run(
    plan: &Plan,
    options: &Options,
    observer: Observer<'_>,
    confirm: impl AsyncFn(&str) -> bool,
) -> Result<Finished, Error> {
    let folder = Folder::claim(options.out.as_deref(), &store::outline(plan, options))?;
    let mut runner = Runner::check(plan, options, folder.path(), confirm).await?;
    let store = Store::new(folder, plan, options, &runner.settings.run_id);
    let trials = async {
        store.set_capacity(runner.calibrate(plan, observer).await?);
        for (index, entry) in options.trials(plan).enumerate() {
            observer(Event::TrialBegins { index, of: store.planned, plan: entry });
            let save_early = store.early_saver(index);
            let outcome = match options.mode {
                Mode::Once => runner.run_trial(entry, observer, &save_early).await,
                Mode::Headroom { scale } => {
                    runner.find_headroom(entry, scale, observer, &save_early).await
                }
            };
            // A trial is judged as its result is built.
            if let Some(trial) = outcome.trial {
                observer(Event::TrialEnded(&trial));
                store.save(index, trial, outcome.error.is_none())?;
            }
            outcome.error.map_or(Ok(()), Err)?;
        }
        Ok(())
    };
    let stopped = trials.await.err();
    Ok(store.report(stopped))
}
