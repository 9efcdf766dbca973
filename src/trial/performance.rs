//! One trial on an open stage: set up, load, and the result.

use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{Notify, broadcast};

use super::crew::{Brief, Crew, Debrief};
use super::footprint::ReplySizes;
use super::incidents::{self, Promotions};
use super::ledger::Ledger;
use super::record::{Collector, Notable, Sheet, Tick};
use super::slice::{Marks, NOTICE};
use super::stage::{Budget, Stage};
use super::{Error, Event, Observer, Pulse, Rig, cores, describe, doubts, scoring};
use crate::app::Fleet;
use crate::fault::{self, Controls};
use crate::origin::Origin;
use crate::os;
use crate::os::clock::{self, Moment};
use crate::results::{Trial, Warning};
use crate::scenario::{Action, Expiring, Fault, Rebuild};
use crate::workload::Workload;

/// The workers' time to hear of the start.
const CUE: Duration = Duration::from_millis(50);
/// A slice that starts later than this says so.
const LATE: Duration = Duration::from_millis(20);

/// A trial that is ready to begin.
pub struct Performance<'a> {
    rig: &'a Rig,
    stage: &'a Stage<'a>,
    pub brief: Arc<Brief>,
    budget: Rc<Budget>,
    crew: Crew,
    sheets: UnboundedReceiver<(Tick, Sheet)>,
    threads: usize,
    server: Option<String>,
    preload: Duration,
    node_cpu: Option<Vec<f64>>,
    start: SystemTime,
}

impl<'a> Performance<'a> {
    pub async fn set_up(
        rig: &'a Rig,
        stage: &'a Stage<'a>,
        marks: Option<&Marks<'_>>,
    ) -> Result<Self, Error> {
        let budget = Rc::new(rig.budget(stage).await?);
        if let Some(marks) = marks {
            marks.admit(rig.wait_for_start()).await?;
        }
        tokio::select! {
            ready = Self::load_and_connect(rig, stage, marks, budget.clone()) => ready,
            refusal = budget.watch() => Err(refusal.into()),
        }
    }

    async fn load_and_connect(
        rig: &'a Rig,
        stage: &'a Stage<'a>,
        marks: Option<&Marks<'_>>,
        budget: Rc<Budget>,
    ) -> Result<Self, Error> {
        let began = Moment::now();
        if rig.leads() {
            stage.load(&budget).await?;
        }
        let preload = Moment::now() - began;
        let apps = rig.apps(&stage.plan.scenario);
        let threads = rig.options.threads.unwrap_or(cores() / 2).clamp(1, apps.len());
        let brief = Arc::new(brief(rig, stage, threads).await?);
        fault::prepare(&stage.plan.scenario.faults, &controls(rig, stage, &brief)).await?;
        let (crew, sheets) = Crew::assemble(&brief, &apps, threads).await?;
        stage.check_others_can_connect(&budget).await?;
        let (server, node_cpu) = (stage.server_name().await, stage.cpu_times().await);

        let start = match marks {
            Some(marks) if !rig.leads() => marks.await_start(rig.wait_for_start()).await?,
            _ => {
                // Starting the TTLs takes about as long as the preload did.
                let lead = if stage.has_ttls() { preload.mul_f64(1.25) } else { Duration::ZERO };
                let notice = if marks.is_some() { NOTICE } else { CUE };
                let start = SystemTime::now() + rig.wait_for_start().max(lead + notice);
                stage.start_ttls(Moment::of(start)).await?;
                let start = start.max(SystemTime::now() + notice / 2);
                if let Some(marks) = marks {
                    marks.announce(start).await?;
                }
                start
            }
        };
        if let Some((lab, share)) = stage.lab.as_ref().zip(stage.plan.scenario.redis.limits.cpu) {
            lab.limit_cpu(share);
        }
        Ok(Self {
            rig,
            stage,
            brief,
            budget,
            crew,
            sheets,
            threads,
            server,
            preload,
            node_cpu,
            start,
        })
    }

    /// Plays the phases. Also returns what cut the trial short.
    pub async fn play(mut self, observer: Observer<'_>) -> (Trial, Option<Error>) {
        let (rig, stage, brief) = (self.rig, self.stage, self.brief.clone());
        let (scenario, start) = (&stage.plan.scenario, Moment::of(self.start));
        let late = Moment::now() - start;
        self.crew.go(start);

        let (ended, promotions) = (Notify::new(), Promotions::default());
        let is_shared = |fault: &&Fault| fault.action == Action::Expire(Expiring::Hot);
        let faults: Vec<_> = scenario
            .faults
            .iter()
            .filter(|fault| rig.leads() || !is_shared(fault))
            .cloned()
            .collect();
        let (controls, mut collector) =
            (controls(rig, stage, &brief), Collector::new(scenario, self.threads));
        let load = async {
            let collected = tokio::select! {
                collected = self.collect(&mut collector, start, observer) => collected,
                never = promotions.watch(&stage.cluster) => match never {},
            };
            ended.notify_one();
            brief.fleet.detector.end();
            collected
        };
        let ((cpu, cut_short), struck, patrolled) = tokio::join!(
            load,
            fault::play(&faults, &controls, start, ended.notified()),
            brief.fleet.detector.watch(&stage.cluster, stage.keyspace(), start),
        );

        let debriefs = self.crew.dismiss();
        let (mut trial, total) =
            collector.finish(debriefs.iter().map(|debrief| &debrief.aftermath));
        describe::describe(&mut trial, stage, &total);
        incidents::record(&mut trial, scenario, start, struck, promotions);
        let keyspace = stage.keyspace();
        let mut notable = Notable::new(keyspace);
        for Debrief { notable: more, app_bytes, .. } in debriefs {
            notable.add(&more);
            trial.costs.app_bytes = trial.costs.app_bytes.max(app_bytes);
        }
        let apps = rig.apps(scenario).len();
        scoring::record(&mut trial, &brief, &stage.plan.mitigation, apps, patrolled);
        trial.top_keys = notable.top_keys(keyspace, &*stage.cluster.topology());
        trial.slowest = notable.slowest(keyspace);
        trial.started = self.start.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        trial.setup.server = self.server;
        (trial.generator.cpu_s, trial.generator.preload_s) =
            (cpu.as_secs_f64(), self.preload.as_secs_f64());
        trial.generator.threads = self.threads as u32;

        let (idle_nodes, last_look) =
            tokio::join!(doubts::idle_nodes(stage, &trial, self.node_cpu), self.budget.check());
        let few_cores = doubts::too_few_cores(stage, &trial, cores() as u32);
        let late = rig
            .options
            .slice
            .filter(|_| late > LATE)
            .map(|slice| Warning::LateStart { slice: slice.index, by_s: late.as_secs_f64() });
        trial.warnings.extend(
            [idle_nodes, few_cores, late]
                .into_iter()
                .flatten()
                .chain(doubts::long_ttls(stage.plan)),
        );
        (trial, cut_short.or(last_look.err().map(Error::from)))
    }

    /// Takes sheets until the workers are done. Returns this process's CPU time over the phases.
    async fn collect(
        &mut self,
        collector: &mut Collector<'_>,
        start: Moment,
        observer: Observer<'_>,
    ) -> (Duration, Option<Error>) {
        let (stage, interrupt) = (self.stage, &self.rig.interrupt);
        let mut readings = Vec::new();
        let mut cut_short = None;
        let mut out_of_room = pin!(self.budget.watch());
        loop {
            let next_reading =
                [start, start + stage.plan.scenario.duration(), Moment::NEVER][readings.len()];
            tokio::select! {
                () = clock::sleep_until(next_reading), if readings.len() < 2 => readings.push(os::process_cpu()),
                () = interrupt.raised(), if cut_short.is_none() => cut_short = Some(Error::Interrupted),
                refusal = &mut out_of_room, if cut_short.is_none() => cut_short = Some(refusal.into()),
                sheet = self.sheets.recv() => {
                    let Some((tick, sheet)) = sheet else { break };
                    if let Some(sheet) = collector.take(tick, sheet) {
                        observer(Event::Pulse(Pulse { plan: stage.plan, cluster: &stage.cluster, tick, sheet: &sheet }));
                        cut_short = cut_short.or_else(|| stage.lab.as_ref()?.crashed().map(Error::from));
                    }
                }
            }
            if cut_short.is_some() {
                self.crew.stop();
            }
        }
        readings.resize(2, os::process_cpu());
        (readings[1] - readings[0], cut_short)
    }
}

async fn brief(rig: &Rig, stage: &Stage<'_>, threads: usize) -> Result<Brief, Error> {
    let (scenario, keyspace) = (&stage.plan.scenario, stage.keyspace());
    let origin = match scenario.origin.clone() {
        Some(mut settings) => {
            settings.connections =
                settings.connections.div_ceil(rig.options.slice.map_or(1, |slice| slice.of));
            let footprint = stage.footprint(rig.capacity, &ReplySizes::default());
            footprint.check_origin_rows(stage.plan)?;
            Some(Arc::new(Origin::open(settings, keyspace, &footprint.origin_rows).await?))
        }
        None => None,
    };
    let nodes = stage.cluster.nodes().iter().filter(|node| stage.uses(node)).count();
    Ok(Brief {
        scenario: scenario.clone(),
        sliced: rig.options.slice.is_some(),
        cluster: stage.cluster.clone(),
        encoder: stage.encoder.clone(),
        made: stage.made.clone(),
        workload: Arc::new(Workload::new(scenario, keyspace.clone(), rig.capacity)),
        fleet: Arc::new(Fleet::new(stage.plan, rig.capacity, keyspace.clone(), origin.clone())),
        origin,
        ledger: Ledger::new(scenario, keyspace.clone()),
        window: nodes * scenario.apps.connections as usize * scenario.apps.pipeline as usize,
        request_memory: os::available_memory().unwrap_or(4 << 30) as usize / 4 / threads,
        restarts: broadcast::Sender::new(scenario.faults.len() + 1),
    })
}

fn controls<'a>(rig: &Rig, stage: &'a Stage<'_>, brief: &'a Brief) -> Controls<'a> {
    Controls {
        lab: stage.lab.as_ref(),
        cluster: &stage.cluster,
        batch: &stage.batch,
        keyspace: stage.keyspace(),
        made: stage.made.as_deref(),
        loaded: rig.leads(),
        hottest: brief.workload.hottest(),
        origin: brief.origin.as_deref(),
        logical_expiry: stage.plan.mitigation.rebuild == Some(Rebuild::LogicalExpiry),
        restarts: &brief.restarts,
    }
}
