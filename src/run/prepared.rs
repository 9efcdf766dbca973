//! One trial's load: the keys are loaded and the apps connect, and then the phases are run.

use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::Notify;
use tokio::sync::mpsc::UnboundedReceiver;

use super::barrier::{Barrier, NOTICE};
use super::clean_up::LONG_WAIT;
use super::context::context;
use super::error::Error;
use super::event::{Event, Observer, TickEnded};
use super::failovers::Promotions;
use super::measurements::Measurements;
use super::runner::Runner;
use crate::base::os;
use crate::base::runtime::{CachedInstant, clock};
use crate::engine::{Collector, Tick, TickStats, WorkerContext, WorkerPool};
use crate::scenario::{ActsOn, Expiring, Fault};
use crate::service::Copies;
use crate::target::fault::{self, FaultContext};
use crate::target::lab::Lab;
use crate::target::{Budget, Readings, Target, preflight, reading_times};

/// The workers' time to hear of the start.
const START_DELAY: Duration = Duration::from_millis(50);

/// A trial that is ready to begin.
pub struct PreparedTrial<'a> {
    runner: &'a Runner,
    target: &'a Target<'a>,
    context: Arc<WorkerContext>,
    budget: Rc<Budget>,
    workers: WorkerPool,
    stats: UnboundedReceiver<(Tick, TickStats)>,
    threads: usize,
    server: Option<String>,
    preload: Duration,
    readings: Rc<Readings<'a>>,
    copies: Option<Copies<'a>>,
    start: SystemTime,
}

impl<'a> PreparedTrial<'a> {
    pub async fn new(
        runner: &'a Runner,
        target: &'a Target<'a>,
        barrier: Option<&Barrier<'_>>,
    ) -> Result<Self, Error> {
        let budget = Rc::new(
            preflight::budget(&runner.settings, target, runner.trials_run.get() > 0).await?,
        );
        if let Some(barrier) = barrier {
            barrier.admit(runner.settings.time_to_start()).await?;
        }
        tokio::select! {
            ready = Self::load_and_connect(runner, target, barrier, budget.clone()) => ready,
            refusal = budget.watch() => Err(refusal.into()),
        }
    }

    async fn load_and_connect(
        runner: &'a Runner,
        target: &'a Target<'a>,
        barrier: Option<&Barrier<'_>>,
        budget: Rc<Budget>,
    ) -> Result<Self, Error> {
        let readings = Rc::new(Readings::open(target, &budget).await);
        let began = CachedInstant::now();
        if runner.settings.leads() {
            target.load(&budget).await?;
        }
        let preload = CachedInstant::now() - began;
        let apps = runner.apps(&target.plan.scenario);
        let threads = runner.threads.unwrap_or(os::cores() / 2).clamp(1, apps.len());
        let (sites, copies) = runner.services.open(target, runner.settings.allow_remote).await?;
        let context = Arc::new(context(runner, target, threads, sites).await?);
        fault::prepare(&target.plan.scenario.faults, &fault_context(runner, target, &context))
            .await?;
        let (workers, stats) = WorkerPool::start(&context, &apps, threads).await?;
        target.check_others_can_connect(&budget).await?;
        let server = target.server_name().await;
        readings.take().await;

        let start = match barrier {
            Some(barrier) if !runner.settings.leads() => {
                barrier.await_start(runner.settings.time_to_start()).await?
            }
            _ => {
                // Starting the TTLs takes about as long as the preload did.
                let lead = if target.has_ttls() { preload.mul_f64(1.25) } else { Duration::ZERO };
                let notice = if barrier.is_some() { NOTICE } else { START_DELAY };
                let start = SystemTime::now() + runner.settings.time_to_start().max(lead + notice);
                target.start_ttls(CachedInstant::of(start)).await?;
                let start = start.max(SystemTime::now() + notice / 2);
                if let Some(barrier) = barrier {
                    barrier.announce(start).await?;
                }
                start
            }
        };
        if let Some((lab, share)) = target.lab.as_ref().zip(target.plan.scenario.redis.limits.cpu) {
            lab.limit_cpu(share, runner.baseline.get())?;
        }
        Ok(Self {
            runner,
            target,
            context,
            budget,
            workers,
            stats,
            threads,
            server,
            preload,
            readings,
            copies,
            start,
        })
    }

    /// Runs the phases. Also returns what cut the trial short.
    pub async fn measure(mut self, observer: Observer<'_>) -> (Measurements, Option<Error>) {
        let runner = self.runner;
        let target = self.target;
        let context = self.context.clone();
        let scenario = &target.plan.scenario;
        let start = CachedInstant::of(self.start);
        let late = CachedInstant::now() - start;
        self.workers.begin(start);

        let ended = Notify::new();
        let promotions = Promotions::default();
        let is_shared =
            |fault: &&Fault| fault.action.needs().acts_on == ActsOn::Values(Expiring::Hot);
        let faults: Vec<_> = scenario
            .faults
            .iter()
            .filter(|fault| runner.settings.leads() || !is_shared(fault))
            .cloned()
            .collect();
        let fault_context = fault_context(runner, target, &context);
        let mut collector = Collector::new(scenario, self.threads);
        let readings = self.readings.clone();
        let phases: Vec<_> = scenario.phases.iter().map(|phase| phase.duration).collect();
        let times = reading_times(&phases);
        let copies = self.copies.take();
        let restarts = context.restarts.subscribe();
        let watch_copies = async {
            match &copies {
                Some(copies) => copies.watch(start, &times, restarts).await,
                None => std::future::pending().await,
            }
        };
        let load = async {
            let collected = tokio::select! {
                collected = self.collect(&mut collector, start, observer) => collected,
                never = promotions.watch(&target.cluster) => never,
                never = readings.watch(start, &times) => never,
                never = watch_copies => never,
            };
            ended.notify_one();
            context.fleet.detector.end();
            collected
        };
        let ((cpu, cut_short), injected, polled) = tokio::join!(
            load,
            fault::run_schedule(&faults, &fault_context, start, ended.notified()),
            context.fleet.detector.watch(&target.cluster, target.keyspace(), start),
        );

        let quota = target.lab.as_ref().and_then(Lab::quota_record);
        runner.baseline.update(|baseline| baseline.or_else(|| quota?.reference()));
        let output = self.workers.join(target.keyspace());
        let ((), last_check) = tokio::join!(readings.take(), self.budget.check());
        let (mut service_readings, mut deaths) = Default::default();
        if let Some(copies) = copies {
            copies.stop(start).await;
            (service_readings, deaths) = (copies.readings.take(), copies.deaths.take());
        }
        let mut measurements = Measurements {
            context: self.context,
            server: self.server,
            nodes: target.cluster.nodes(),
            topology: target.cluster.topology(),
            slice: runner.settings.slice,
            apps: runner.apps(scenario).len(),
            threads: self.threads,
            preload: self.preload,
            started: self.start,
            start,
            late,
            collected: collector.finish(&output.after_last_tick),
            output,
            cpu,
            logs: readings.logs(),
            injected,
            promotions,
            polled,
            capacity: runner.settings.capacity,
            calibration: runner.calibration,
            service_readings,
            deaths,
        };
        if target.plan.is_counted_by_servers() {
            measurements.count_by_servers();
        }
        (measurements, cut_short.or(last_check.err().map(Error::from)))
    }

    /// Takes each tick's statistics until the workers are done. Returns this process's CPU time over the phases.
    async fn collect(
        &mut self,
        collector: &mut Collector<'_>,
        start: CachedInstant,
        observer: Observer<'_>,
    ) -> (Duration, Option<Error>) {
        let target = self.target;
        let interrupt = &self.runner.interrupt;
        let mut cpu_times = Vec::new();
        let mut cut_short = None;
        let mut out_of_room = pin!(self.budget.watch());
        let mut overdue = Some(start + target.plan.scenario.duration() + LONG_WAIT);
        loop {
            let next_reading =
                [start, start + target.plan.scenario.duration(), CachedInstant::NEVER]
                    [cpu_times.len()];
            tokio::select! {
                () = clock::sleep_until(next_reading), if cpu_times.len() < 2 => cpu_times.push(os::process_cpu()),
                () = clock::sleep_until(overdue.unwrap_or(start)), if overdue.is_some() => {
                    overdue = None;
                    if target.waits_on_users_servers() {
                        observer(Event::Waiting("the last requests to be answered or to time out"));
                    }
                }
                () = interrupt.raised(), if cut_short.is_none() => cut_short = Some(Error::Interrupted),
                refusal = &mut out_of_room, if cut_short.is_none() => cut_short = Some(refusal.into()),
                stats = self.stats.recv() => {
                    let Some((tick, stats)) = stats else { break };
                    if let Some(mut stats) = collector.take(tick, stats) {
                        let plan = target.plan;
                        if plan.is_counted_by_servers() {
                            stats.traffic = self.readings.latest_traffic(tick.end - tick.start);
                        }
                        let capacity = self.runner.settings.capacity;
                        let ended = TickEnded { plan, cluster: &target.cluster, capacity, tick, stats: &stats };
                        observer(Event::TickEnded(ended));
                        cut_short = cut_short.or_else(|| target.lab.as_ref()?.crashed().map(Error::from));
                    }
                }
            }
            if cut_short.is_some() {
                self.workers.stop();
            }
        }
        cpu_times.resize(2, os::process_cpu());
        (cpu_times[1] - cpu_times[0], cut_short)
    }
}

fn fault_context<'a>(
    runner: &Runner,
    target: &'a Target<'_>,
    context: &'a WorkerContext,
) -> FaultContext<'a> {
    FaultContext {
        loaded: runner.settings.leads(),
        origin: context.origin.as_deref(),
        ..FaultContext::new(target, context.workload.hottest(), &context.restarts)
    }
}
