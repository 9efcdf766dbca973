//! Plays trials: the servers, the workers, the one request loop and the ledger of writes.

mod audit;
mod capacity;
mod clean_up;
mod crew;
mod describe;
mod doubts;
mod error;
mod event;
mod footprint;
mod forecast;
mod headroom;
mod incidents;
mod ledger;
mod performance;
mod play;
mod preflight;
mod record;
mod scoring;
mod slice;
mod stage;
mod unpaid;
mod worker;

use std::cell::Cell;
use std::hash::BuildHasher;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

pub use error::{Error, Refusal};
pub use event::{Event, Observer, Pulse};
pub use forecast::Forecast;
pub use headroom::Search;
pub use play::Played;
pub use record::{Sheet, Tally, Tick, Times};
pub use slice::Slice;

use crate::lab::Binary;
use crate::os::Interrupt;
use crate::results::Warning;
use crate::scenario::{Plan, Scenario, TrialPlan};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The lab's binary, if not the one on PATH.
    pub server: Option<PathBuf>,
    /// By default, half of the cores.
    pub threads: Option<usize>,
    /// Whether the user has agreed to load addresses that are not loopback.
    pub allow_remote: bool,
    pub slice: Option<Slice>,
    pub start_at: Option<SystemTime>,
}

/// What all the trials of a run share.
pub struct Rig {
    options: Options,
    interrupt: Interrupt,
    /// Unique to the run, and the same in each of its slices.
    pub run_id: String,
    /// 1x, in requests per second.
    pub capacity: Option<f64>,
    /// Warnings that apply to every trial.
    doubts: Vec<Warning>,
    played: Cell<u32>,
}

impl Rig {
    /// Looks at this machine and at the user's server, for every trial, and loads nothing.
    pub async fn check(plan: &Plan, options: Options, interrupt: Interrupt) -> Result<Self, Error> {
        let trials: Vec<_> =
            plan.trials.iter().map(|trial| (&trial.mitigation.name, &trial.swept)).collect();
        let id = match options.slice {
            Some(slice) => foldhash::quality::FixedState::default().hash_one((
                plan.scenario.to_json().to_string(),
                trials,
                slice.of,
                options.start_at,
            )),
            None => rand::random(),
        };
        let (run_id, capacity) = (format!("{:012x}", id >> 16), plan.scenario.redis.capacity);
        let mut rig =
            Self { options, interrupt, run_id, capacity, doubts: Vec::new(), played: Cell::new(0) };
        rig.doubts = rig.unless_interrupted(rig.preflight(&plan.trials)).await?;
        Ok(rig)
    }

    /// Looks again, at a trial that has been made heavier since.
    pub async fn check_again(&self, plan: &TrialPlan) -> Result<(), Error> {
        self.unless_interrupted(self.look(plan)).await.map(drop)
    }

    /// Whether 1x has yet to be measured for `plan`.
    pub fn lacks_capacity(&self, plan: &Plan) -> bool {
        self.capacity.is_none()
            && plan.trials.iter().any(|trial| trial.scenario.needs_capacity(&trial.mitigation))
    }

    pub async fn calibrate(&mut self, scenario: &Scenario) -> Result<f64, Error> {
        let (capacity, doubt) = self.measure_capacity(scenario).await?;
        self.doubts.extend(doubt);
        Ok(*self.capacity.insert(capacity))
    }

    async fn unless_interrupted<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        tokio::select! {
            biased;
            () = self.interrupt.raised() => Err(Error::Interrupted),
            done = work => done,
        }
    }

    fn binary(&self) -> Result<Binary, Error> {
        Ok(Binary::find(self.options.server.as_deref())?)
    }

    /// Whether this process loads and removes the keys.
    fn leads(&self) -> bool {
        self.options.slice.is_none_or(|slice| slice.index == 0)
    }

    /// The numbers of the apps that this process plays.
    fn apps(&self, scenario: &Scenario) -> Vec<u32> {
        let Slice { index, of } = self.options.slice.unwrap_or(Slice { index: 0, of: 1 });
        (index..scenario.apps.instances).step_by(of as usize).collect()
    }

    /// The time left until `--start-at`.
    fn wait_for_start(&self) -> Duration {
        self.options
            .start_at
            .and_then(|start| start.duration_since(SystemTime::now()).ok())
            .unwrap_or_default()
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}
