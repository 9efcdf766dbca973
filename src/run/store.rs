//! A run's result, saved after each trial, and the report that is drawn from it.

use std::cell::RefCell;
use std::path::PathBuf;

use super::error::Error;
use super::folder::Folder;
use super::options::Options;
use crate::report;
use crate::results::{self, FORMAT, Run, StoreError, Trial};
use crate::scenario::{Plan, TrialPlan};

pub(super) struct Store {
    folder: Folder,
    run: RefCell<Run>,
    /// The trials of all rounds, and of one.
    pub planned: usize,
    per_round: usize,
}

/// A run that got past its checks.
pub struct Finished {
    /// Absent if it failed before anything was measured.
    pub run: Option<Run>,
    /// The folder, if the report was drawn in it.
    pub report: Option<PathBuf>,
    pub error: Option<Error>,
}

impl Store {
    pub fn new(folder: Folder, plan: &Plan, options: &Options, run_id: &str) -> Self {
        let run = Run {
            format: FORMAT,
            complete: false,
            name: plan.scenario.name.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            command: options.command.clone(),
            scenario: plan.scenario.to_json(),
            capacity: plan.scenario.redis.capacity,
            sweep: options.swept_path.clone(),
            slice: options.slice.map(|slice| results::Slice {
                index: slice.index,
                of: slice.of,
                run_id: run_id.into(),
            }),
            trials: Vec::new(),
        };
        Self {
            folder,
            run: run.into(),
            planned: options.trials(plan).count(),
            per_round: plan.trials.len(),
        }
    }

    pub fn set_capacity(&self, capacity: Option<f64>) {
        self.run.borrow_mut().capacity = capacity;
    }

    /// Saves the run with `trial` as its last, in place of any earlier version of that trial.
    pub fn save(&self, index: usize, trial: Trial, ended_well: bool) -> Result<(), StoreError> {
        let mut run = self.run.borrow_mut();
        run.trials.truncate(index);
        run.trials.push(Trial { round: (index / self.per_round) as u32, ..trial });
        run.complete = ended_well && index + 1 == self.planned;
        self.folder.save(&run)
    }

    /// Saves a trial that has yet to end. If that fails, so will the save at its end, which says so.
    pub fn early_saver(&self, index: usize) -> impl Fn(Trial) {
        move |trial| drop(self.save(index, trial, false))
    }

    /// Each output is tried whatever became of the others, since any may be all that survives.
    pub fn report(self, stopped: Option<Error>) -> Finished {
        let run = self.run.into_inner();
        if run.trials.is_empty() && stopped.as_ref().is_some_and(|error| !error.is_interrupt()) {
            return Finished { run: None, report: None, error: stopped };
        }
        let unsaved = run.trials.is_empty().then(|| self.folder.save(&run).err()).flatten();
        let dir = self.folder.path();
        let undrawn = report::write(&run, dir).err();
        let report = undrawn.is_none().then(|| dir.to_owned());
        let errors = [
            stopped,
            self.folder.displaced(),
            unsaved.map(Error::from),
            undrawn.map(Error::Report),
        ];
        Finished { run: Some(run), report, error: errors.into_iter().flatten().reduce(Error::and) }
    }
}

/// A result that holds only the trials' names, which tells the files that it will write.
pub(super) fn outline(plan: &Plan, options: &Options) -> Run {
    let named = |(index, entry): (usize, &TrialPlan)| Trial {
        name: entry.mitigation.name.clone(),
        swept: entry.swept.clone(),
        round: (index / plan.trials.len()) as u32,
        ..Trial::default()
    };
    let trials = options.trials(plan).enumerate().map(named).collect();
    Run { name: plan.scenario.name.clone(), trials, ..Run::default() }
}
