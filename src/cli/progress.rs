//! What a run says on stderr while it plays.

use std::cell::Cell;

use super::exit::note;
use super::run::Args;
use crate::results::Trial;
use crate::results::figures::{percent, rate};
use crate::trial::Event;

pub struct Progress {
    quiet: bool,
    trials: usize,
    index: Cell<usize>,
}

impl Progress {
    pub fn new(args: &Args, trials: usize) -> Self {
        Self { quiet: args.quiet, trials, index: Cell::new(0) }
    }

    pub fn measuring(&self) {
        self.say("Measuring 1x, what one node can serve".into());
    }

    pub fn measured(&self, capacity: Option<f64>) {
        capacity.into_iter().for_each(|capacity| self.say(format!("1x = {}", rate(capacity))));
    }

    pub fn begin(&self, index: usize) {
        self.index.set(index);
    }

    pub fn observe(&self, event: Event<'_>) {
        if let Event::Preparing(plan) = event {
            self.say(format!(
                "[{}/{}] {}",
                self.index.get() + 1,
                self.trials,
                plan.mitigation.name
            ));
        }
    }

    pub fn played(&self, trial: &Trial) {
        self.say(format!("      {} served", percent(trial.total.success().unwrap_or(0.0))));
    }

    fn say(&self, line: String) {
        if !self.quiet {
            note(line);
        }
    }
}
