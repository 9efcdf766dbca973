//! Measures 1x: what one lab node, with its limits, serves of the hottest key.

use std::time::Duration;

use super::Runner;
use super::drift::Calibration;
use super::error::Error;
use super::event::{Event, Observer};
use crate::base::units::{Rate, Share};
use crate::results::{Trial, Warning};
use crate::scenario::{
    Apps, Arrivals, Connect, Depth, Hot, Pace, Phase, Plan, Scenario, Timeout, TrialPlan,
};
use crate::target::Forecast;

const WARM_UP: Duration = Duration::from_millis(500);
const MEASURE: Duration = Duration::from_secs(3);
/// For a figure that only sets the rate of the real measurement.
const ROUGH_MEASURE: Duration = Duration::from_secs(1);
const OVERLOAD: f64 = 2.0;
/// The other reads keep the other shards awake, and few of them reach the hot one.
const LEAST_HOT_SHARE: f64 = 0.9;
/// Long enough that the slowest node answers everything.
const LONG_TIMEOUT: Timeout = Timeout(Duration::from_secs(20));
const POOL_TIMEOUT: Timeout = Timeout(Duration::from_millis(100));
/// Takes the place of a pool that grows on demand, or of a pipeline with no bound.
const STAND_IN: u32 = 8;

impl Runner {
    /// Returns 1x, which it measures if a trial needs it and the scenario does not give it.
    pub async fn calibrate(
        &mut self,
        plan: &Plan,
        observer: Observer<'_>,
    ) -> Result<Option<f64>, Error> {
        let is_needed =
            plan.trials.iter().any(|trial| trial.scenario.needs_capacity(&trial.mitigation));
        if self.settings.capacity.is_none() && is_needed {
            observer(Event::Calibrating);
            let capacity = self.measure_capacity(&plan.scenario).await?;
            observer(Event::Calibrated(capacity));
            self.settings.capacity = Some(capacity);
        }
        Ok(self.settings.capacity)
    }

    /// A closed loop is exact against the link's limits. Under a CPU quota, what a command costs
    /// the node depends on how commands arrive, so it is measured as a trial meets it: under
    /// arrivals that it cannot keep up with.
    async fn measure_capacity(&mut self, scenario: &Scenario) -> Result<f64, Error> {
        let has_quota = scenario.redis.limits.cpu.is_some();
        let time = if has_quota { ROUGH_MEASURE } else { MEASURE };
        let trial = self.read(scenario, Pace::Max, time).await?;
        let flat_out = trial.total.ok as f64 / time.as_secs_f64();
        if trial.warnings.contains(&Warning::NodeNotFull) {
            self.warnings.push(Warning::NodeNotFull);
            return Ok(flat_out);
        }
        // Until the connections are full, every request is served however slow the node is.
        let Apps { instances, connections, pipeline, .. } = readers(&scenario.apps);
        let room = f64::from(instances) * f64::from(connections * pipeline.0);
        if !has_quota || flat_out * WARM_UP.as_secs_f64() < room {
            return Ok(flat_out);
        }
        let pace = Pace::Steady(Rate::PerSecond(flat_out * OVERLOAD));
        let trial = self.read(scenario, pace, MEASURE).await?;
        let calibration = Calibration::of(&trial).ok_or(Error::NoCapacity)?;
        if trial.warnings.iter().any(|it| matches!(it, Warning::GeneratorLimit { .. })) {
            return Ok(flat_out.max(calibration.per_second));
        }
        self.calibration = Some(calibration);
        Ok(calibration.per_second)
    }

    async fn read(&self, scenario: &Scenario, pace: Pace, time: Duration) -> Result<Trial, Error> {
        // 1x is what a node serves at the speed that the machine has while it is measured.
        self.baseline.take();
        let outcome = self.run_trial(&reading(scenario, pace, time), &|_| (), &drop).await;
        let (Some(trial), None) = (outcome.trial, &outcome.error) else {
            return Err(outcome.error.unwrap_or(Error::Interrupted));
        };
        if trial.total.ok > 0 { Ok(trial) } else { Err(Error::NoCapacity) }
    }
}

/// The same apps and the same nodes, reading the hottest key.
fn reading(scenario: &Scenario, pace: Pace, time: Duration) -> TrialPlan {
    let mut plan = TrialPlan::unmitigated(scenario);
    let Forecast { keyspace, workload, .. } = Forecast::new(&plan);
    // Nodes share the machine's cores and caches, so one costs more while the others are awake.
    let shares = (0..scenario.phases.len()).flat_map(|phase| workload.expected_top(phase, 1));
    let share = shares.map(|(_, share)| share).fold(LEAST_HOT_SHARE, f64::max).min(1.0);
    let is_alone = pace == Pace::Max || scenario.redis.shards == 1;
    let share = if is_alone { Share::ALL } else { Share::new(share) };
    let key = keyspace.label(workload.hottest());
    let size = scenario
        .phases
        .iter()
        .flat_map(|phase| &phase.hot)
        .find_map(|hot| hot.size.filter(|_| hot.key == key));
    let hot = vec![Hot { key, share: Some(share), rate: None, size, write_every: None }];
    let phase = |duration, warmup| Phase {
        name: "1x".into(),
        duration,
        rate: pace,
        arrivals: Arrivals::Poisson,
        warmup,
        hot: hot.clone(),
    };

    let scenario = &mut plan.scenario;
    scenario.phases = vec![phase(WARM_UP, true), phase(time, false)];
    scenario.origin = None;
    scenario.slo = None;
    scenario.faults.clear();
    scenario.redis.replicas = 0;
    scenario.apps = readers(&scenario.apps);
    if pace == Pace::Max {
        scenario.apps.pool_timeout = LONG_TIMEOUT;
    }
    for group in &mut scenario.keys {
        // Any preload at all takes in the hot keys.
        group.preload = Share::new(f64::MIN_POSITIVE);
        group.writes = Share::NONE;
        group.ttl = None;
    }
    plan
}

/// The scenario's apps, on connections that stay open: 1x is the node's figure, not a client's.
fn readers(apps: &Apps) -> Apps {
    let most = if apps.connect == Connect::Eager { u32::MAX } else { STAND_IN };
    Apps {
        instances: apps.instances,
        connections: apps.connections.min(most),
        pipeline: if apps.pipeline == Depth::UNLIMITED { Depth(STAND_IN) } else { apps.pipeline },
        pool_timeout: POOL_TIMEOUT,
        timeout: LONG_TIMEOUT,
        ..Apps::default()
    }
}
