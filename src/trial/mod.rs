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
pub use slice::Slice;
use slice::{Marks, Step};
use stage::Stage;

use crate::client::{self, Cluster};
use crate::keyspace::Place;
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
                if !rig.doubts.contains(&warning) {
                    rig.doubts.push(warning);
                }
            }
            claimed.push(claim);
        }
        Ok(rig)
    }

    /// Looks again, at a trial that has been made heavier since.
    pub async fn check_again(&self, plan: &TrialPlan) -> Result<(), Error> {
        self.unless_interrupted(self.look(plan, false)).await.map(drop)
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
