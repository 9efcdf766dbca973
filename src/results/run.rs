//! The top of `result.json`.

use serde::{Deserialize, Serialize};

use super::{Trial, Verdict};
use crate::base::grouped;

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    /// False if the run was interrupted or lost its server.
    pub complete: bool,
    pub name: String,
    /// The version of hotshard that measured it.
    pub version: String,
    /// The command line that repeats the run, without secrets.
    pub command: Vec<String>,
    /// As resolved, without secrets. Kept as plain data, so that any later version can open it.
    pub scenario: serde_json::Value,
    /// 1x, in requests per second.
    pub capacity: Option<f64>,
    /// The path that `--sweep` varied.
    pub sweep: Option<String>,
    pub slice: Option<Slice>,
    /// In the order run: with `--repeat`, one round of all trials after another.
    pub trials: Vec<Trial>,
}

/// Which share of a distributed run this is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slice {
    pub index: u32,
    pub of: u32,
    /// The same in all slices of one run, and in no other.
    pub run_id: String,
}

impl Run {
    /// The trials in the order first run, with the rounds of each together.
    pub fn rounds(&self) -> Vec<Vec<&Trial>> {
        grouped(&self.trials, |a, b| a.name == b.name && a.swept == b.swept)
    }

    /// The run with only the trials that have these names; with no names, all of it.
    pub fn only(&self, names: &[String]) -> Self {
        let mut run = self.clone();
        run.trials.retain(|trial| names.is_empty() || names.contains(&trial.name));
        run
    }

    /// Whether the run met its `slo`: in every trial named by `required` or, with none named, in
    /// at least one. A trial that changed the load, the faults or the goal does not count for that,
    /// unless all did, and nor does a model beside a real service. A run with no goal passes.
    pub fn outcome(&self, required: &[String]) -> Verdict {
        if self.trials.iter().all(|trial| trial.goal.is_none()) {
            return Verdict::Pass;
        }
        let of_all = |trials: Vec<&Trial>| trials.iter().filter_map(|trial| trial.verdict).min();
        if required.is_empty() {
            let has_service = self.trials.iter().any(|trial| trial.service.is_some());
            let keeps_terms = |trial: &Trial| {
                trial.setup.changed_terms().all(|it| it.swept)
                    && trial.service.is_some() == has_service
            };
            let all_changed = !self.trials.iter().any(keeps_terms);
            let fair = self.rounds().into_iter().filter(|it| all_changed || keeps_terms(it[0]));
            return Verdict::any(fair.filter_map(of_all));
        }
        Verdict::all(required.iter().map(|name| {
            let named: Vec<_> = self.trials.iter().filter(|trial| trial.name == *name).collect();
            if named.is_empty() { Verdict::Fail } else { of_all(named).unwrap_or(Verdict::Pass) }
        }))
    }
}
