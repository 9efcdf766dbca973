//! The servers that one trial plays on, and hotshard's keys on them.

mod data;
mod look;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use super::{Error, Rig};
use crate::client::{Batch, Cluster, Connector, Encoder};
use crate::keyspace::{Keyspace, preloaded_ids};
use crate::lab::{Lab, Spec};
use crate::scenario::{Action, Scenario, TrialPlan};

/// On a user's own server, keys outlive the trial by this much if hotshard is killed.
const SPARE_LIFE: Duration = Duration::from_secs(15 * 60);
/// A slow server's time to load one key.
const LOAD_TIME: Duration = Duration::from_micros(50);

pub struct Stage<'a> {
    pub plan: &'a TrialPlan,
    pub cluster: Arc<Cluster>,
    pub encoder: Encoder,
    pub batch: Batch,
    pub lab: Option<Lab>,
    pub prefix: String,
    /// How many commands of the preload have been handed over.
    loaded: Cell<usize>,
}

impl<'a> Stage<'a> {
    /// Starts a fresh lab, or reaches the user's server.
    pub async fn open(rig: &Rig, plan: &'a TrialPlan) -> Result<Self, Error> {
        let TrialPlan { scenario, mitigation, .. } = plan;
        let redis = &scenario.redis;
        let (lab, url) = match &redis.url {
            Some(url) => (None, url.clone()),
            None => {
                let lab = Lab::start(&rig.binary()?, &spec(plan)).await?;
                let url = lab.url();
                (Some(lab), url)
            }
        };
        let mut connector = Connector::new(url, &redis.tls, redis.address_map.clone())?;
        connector.allow_remote = rig.options.allow_remote;
        let with_replicas = lab.is_some() || mitigation.replicas.is_some();
        let cluster = Arc::new(Cluster::discover(connector, redis.limits, with_replicas).await?);

        let guest = lab.is_none() && !redis.read_only;
        let prefix = if guest {
            redis.prefix.clone().unwrap_or_else(|| format!("hotshard:{}:", rig.run_id))
        } else {
            String::new()
        };
        let keyspace = Arc::new(Keyspace::new(scenario, mitigation, &prefix, &*cluster.topology()));
        let longest_life = guest.then(|| (rig.wait_for_start() + longest_life(scenario)).into());
        let encoder = Encoder { keyspace, longest_life };
        let batch = Batch::new(cluster.clone(), encoder.clone());
        Ok(Self { plan, cluster, encoder, batch, lab, prefix, loaded: Cell::new(0) })
    }

    pub fn keyspace(&self) -> &Arc<Keyspace> {
        &self.encoder.keyspace
    }

    /// Whether hotshard writes to a server that is not its own.
    pub fn is_guest(&self) -> bool {
        self.encoder.longest_life.is_some()
    }

    /// Such as `Redis 7.0.15`, if the server will say.
    pub async fn server_name(&self) -> Option<String> {
        let info = self.cluster.node(0).info("server").await.ok()?;
        let named =
            |name: &str, field: &str| Some(format!("{name} {}", info.get::<String>(field)?));
        named("Valkey", "valkey_version").or_else(|| named("Redis", "redis_version"))
    }

    /// Each node's CPU time so far, in seconds, if every node will say.
    pub async fn cpu_times(&self) -> Option<Vec<f64>> {
        let mut times = Vec::new();
        for node in self.cluster.nodes() {
            let info = node.info("cpu").await.ok()?;
            times.push(info.get::<f64>("used_cpu_sys")? + info.get::<f64>("used_cpu_user")?);
        }
        Some(times)
    }
}

fn spec(plan: &TrialPlan) -> Spec {
    let (scenario, replicas) = (&plan.scenario, plan.scenario.lab_replicas(&plan.mitigation));
    let actions = || scenario.faults.iter().map(|fault| &fault.action);
    let silences = actions().any(|action| matches!(action, Action::Kill(_) | Action::Freeze(_)));
    // Redis 7.0 lets a replica stand for election only once in four node timeouts.
    let reelects = actions().filter(|action| matches!(action, Action::Failover(_))).count() > 1;
    Spec {
        shards: scenario.redis.shards,
        replicas,
        config: scenario.redis.config.clone(),
        failover: (silences || reelects) && replicas > 0,
    }
}

pub(super) fn longest_life(scenario: &Scenario) -> Duration {
    let keys: u64 = scenario.keys.iter().map(preloaded_ids).sum();
    LOAD_TIME.mul_f64(keys as f64) + scenario.duration() + SPARE_LIFE
}
