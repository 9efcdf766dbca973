//! Plays trials: the servers, the workers, the one request loop and the ledger of writes.

mod audit;
mod capacity;
mod crew;
mod describe;
mod doubts;
mod error;
mod footprint;
mod forecast;
mod headroom;
mod incidents;
mod ledger;
mod performance;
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
use foldhash::HashSet;
pub use forecast::Forecast;
pub use headroom::Search;
use performance::Performance;
pub use record::{Sheet, Tally, Tick, Times};
use slice::Marks;
pub use slice::Slice;
use stage::Stage;

use crate::client::{self, Cluster};
use crate::lab::Binary;
use crate::os::Interrupt;
use crate::results::{Trial, Warning};
use crate::scenario::{Plan, Scenario, TrialPlan};

/// The audit and the clean-up may meet a node that is still failing over.
const TRIES: u32 = 5;
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_secs(1);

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

/// Is told how a trial is going, and can change nothing.
pub type Observer<'a> = &'a dyn Fn(Event<'_>);

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// Its servers are being started, and its keys loaded.
    Preparing(&'a TrialPlan),
    Pulse(Pulse<'a>),
}

/// One tick of a trial, once every request that was due in it has ended.
#[derive(Clone, Copy)]
pub struct Pulse<'a> {
    pub plan: &'a TrialPlan,
    pub cluster: &'a Cluster,
    pub tick: Tick,
    pub sheet: &'a Sheet,
}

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

/// What all the trials of a run share.
pub struct Rig {
    options: Options,
    interrupt: Interrupt,
    /// Unique to the run, and the same in each of its slices.
    pub run_id: String,
    /// 1x, in requests per second.
    pub capacity: Option<f64>,
    /// What the look at a user's own server could not see.
    unseen: Vec<Warning>,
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
            Self { options, interrupt, run_id, capacity, unseen: Vec::new(), played: Cell::new(0) };
        let mut claimed = Vec::new();
        for trial in &plan.trials {
            // A layout has names of its own, which matters where there is no SCAN to find them.
            let claim = (
                &trial.scenario.redis.url,
                &trial.scenario.redis.prefix,
                trial.mitigation.mechanisms(),
            );
            for warning in
                rig.unless_interrupted(rig.look(trial, !claimed.contains(&claim))).await?
            {
                if !rig.unseen.contains(&warning) {
                    rig.unseen.push(warning);
                }
            }
            claimed.push(claim);
        }
        Ok(rig)
    }

    /// Whether 1x has yet to be measured for `plan`.
    pub fn lacks_capacity(&self, plan: &Plan) -> bool {
        self.capacity.is_none()
            && plan.trials.iter().any(|trial| trial.scenario.needs_capacity(&trial.mitigation))
    }

    pub async fn calibrate(&mut self, scenario: &Scenario) -> Result<f64, Error> {
        let capacity = self.measure_capacity(scenario).await?;
        Ok(*self.capacity.insert(capacity))
    }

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
        let mut error = async {
            let performance =
                self.unless_interrupted(Performance::set_up(self, stage, marks.as_ref())).await?;
            let brief = performance.brief.clone();
            let (measured, made, cut_short) = performance.play(observer).await;
            created = made;
            let trial = trial.insert(measured);
            trial.warnings.extend(self.unseen.iter().cloned());
            cut_short.map_or(Ok(()), Err)?;
            if let Some(marks) = &marks {
                self.unless_interrupted(async {
                    Ok(persist(async || marks.finish().await).await?)
                })
                .await?;
            }
            (trial.stock, trial.counters) =
                persist(async || audit::audit(stage, &brief, self.leads()).await).await?;
            if let Some(origin) = &brief.origin {
                origin.close().await?;
            }
            Ok(())
        }
        .await
        .err();

        let clear = async || {
            stage.clear(&created).await?;
            match marks.as_ref().filter(|_| self.leads()) {
                Some(marks) => marks.remove().await,
                None => Ok(()),
            }
        };
        if stage.is_guest()
            && let Err(failure) = persist(clear).await
        {
            let warning =
                Warning::KeysLeft { prefix: stage.prefix.clone(), reason: failure.to_string() };
            trial.iter_mut().for_each(|trial| trial.warnings.push(warning.clone()));
            error = error.or(Some(failure.into()));
        }
        trial.iter_mut().for_each(Trial::judge);
        Played { trial, error }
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

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}
