//! Measures 1x: what one lab node, with its limits, serves of the hottest key.

use std::time::Duration;

use super::forecast::Forecast;
use super::{Error, Event, Rig};
use crate::results::Warning;
use crate::scenario::{Arrivals, Hot, Mitigation, Pace, Phase, Scenario, Share, TrialPlan};

const WARM_UP: Duration = Duration::from_millis(500);
const MEASURE: Duration = Duration::from_secs(3);
/// Long enough that the slowest node answers everything.
const PATIENCE: Duration = Duration::from_secs(20);

impl Rig {
    pub(super) async fn measure_capacity(
        &self,
        scenario: &Scenario,
    ) -> Result<(f64, Option<Warning>), Error> {
        let trial = self.play(&flat_out(scenario), &|_: Event<'_>| ()).await.into_result()?;
        let served = trial.total.ok as f64 / MEASURE.as_secs_f64();
        let doubt = trial.warnings.into_iter().find(|warning| *warning == Warning::NodeNotFull);
        if served > 0.0 { Ok((served, doubt)) } else { Err(Error::NoCapacity) }
    }
}

/// The same apps and the same nodes, doing nothing but read that key.
fn flat_out(scenario: &Scenario) -> TrialPlan {
    let mut plan =
        TrialPlan { scenario: scenario.clone(), mitigation: Mitigation::default(), swept: None };
    let Forecast { keyspace, workload, .. } = Forecast::new(&plan);
    let key = keyspace.label(workload.hottest());
    let size = scenario
        .phases
        .iter()
        .flat_map(|phase| &phase.hot)
        .find_map(|hot| hot.size.filter(|_| hot.key == key));
    let hot = vec![Hot { key, share: Some(Share::ALL), rate: None, size, write_every: None }];
    let phase = |duration, warmup| Phase {
        name: "1x".into(),
        duration,
        rate: Pace::Max,
        arrivals: Arrivals::Even,
        warmup,
        hot: hot.clone(),
    };

    let scenario = &mut plan.scenario;
    scenario.phases = vec![phase(WARM_UP, true), phase(MEASURE, false)];
    (scenario.origin, scenario.slo, scenario.faults, scenario.redis.replicas) =
        (None, None, Vec::new(), 0);
    (scenario.apps.pool_timeout, scenario.apps.timeout, scenario.apps.workers) =
        (PATIENCE, PATIENCE, None);
    for group in &mut scenario.keys {
        // Any preload at all takes in the hot keys.
        (group.preload, group.writes, group.ttl) =
            (Share::new(f64::MIN_POSITIVE), Share::NONE, None);
    }
    plan
}
