//! The servers that a trial runs on: the lab or the user's own, the checks before the load,
//! hotshard's keys on them, and the faults.

mod budget;
mod data;
mod error;
pub mod fault;
mod footprint;
mod forecast;
pub mod lab;
pub mod preflight;
mod readings;
mod refusal;
mod room;
mod settings;

use std::cell::{Cell, LazyCell};
use std::sync::Arc;
use std::time::Duration;

pub use budget::Budget;
pub use error::Error;
use footprint::Footprint;
pub use footprint::ReplySizes;
pub use forecast::Forecast;
use lab::{Lab, Spec};
pub use readings::{Log, Readings, by_node, reading_times};
pub use refusal::Refusal;
pub use settings::RunSettings;

use crate::base::{Address, distinct};
use crate::client::{Batch, Cluster, Connector, Encoder, MadeKeys, Node, ReplicaUse};
use crate::scenario::{Deployment, Expiring, Scenario, TrialPlan};
use crate::workload::Workload;
use crate::workload::keyspace::{EvenShards, Key, Keyspace, Part, preloaded_ids};

/// On a user's own server, keys outlive the trial by this much if hotshard is killed.
const SPARE_LIFE: Duration = Duration::from_secs(15 * 60);
/// A slow server's time to load one key.
const LOAD_TIME: Duration = Duration::from_micros(50);
/// How many made-up names are tried in search of one for each shard.
const PROBE_NAMES: u32 = 10_000;

pub struct Target<'a> {
    pub plan: &'a TrialPlan,
    pub cluster: Arc<Cluster>,
    pub encoder: Encoder,
    pub batch: Batch,
    pub lab: Option<Lab>,
    pub prefix: String,
    /// Kept where the keys will be removed: on a user's own server, and for `expire: all`.
    pub made: Option<Arc<MadeKeys>>,
    /// How many commands of the preload have been handed over.
    loaded: Cell<usize>,
}

impl<'a> Target<'a> {
    /// Starts a fresh lab, or reaches the user's server.
    pub async fn open(settings: &RunSettings, plan: &'a TrialPlan) -> Result<Self, Error> {
        let TrialPlan { scenario, mitigation, .. } = plan;
        let redis = &scenario.redis;
        let (lab, url) = match &redis.url {
            Some(url) => (None, url.clone()),
            None => {
                let lab = Lab::start(&settings.binary()?, &spec(plan)).await?;
                let url = lab.url();
                (Some(lab), url)
            }
        };
        let address_map = lab.as_ref().map_or_else(|| redis.address_map.clone(), Lab::address_map);
        let mut connector = Connector::new(url, &redis.tls, address_map)?;
        connector.allow_remote = settings.allow_remote;
        let replicas = match mitigation.replicas {
            Some(_) => ReplicaUse::Reads,
            None if lab.is_some() => ReplicaUse::Listed,
            None => ReplicaUse::None,
        };
        let mut cluster = Cluster::discover(connector, redis.limits, replicas).await?;

        let writes_to_users_server = lab.is_none() && !redis.read_only;
        let prefix = if writes_to_users_server {
            redis.prefix.clone().unwrap_or_else(|| format!("hotshard:{}:", settings.run_id))
        } else {
            String::new()
        };
        cluster.stay_behind_proxy(absent_names(plan, &prefix)).await?;
        if redis.topology == Some(Deployment::Endpoint) {
            cluster.use_endpoint(lab.is_some());
        }
        lab.iter().for_each(|lab| lab.share_links(&cluster));
        let cluster = Arc::new(cluster);
        let keyspace = Arc::new(Keyspace::new(scenario, mitigation, &prefix, &*cluster.topology()));
        let longest_life = writes_to_users_server
            .then(|| (settings.time_to_start() + longest_life(scenario)).into());
        let encoder = Encoder { keyspace, longest_life };
        let batch = Batch::new(cluster.clone(), encoder.clone());
        let expires_all = scenario.expirations().any(|keys| keys == Expiring::All);
        let made = (writes_to_users_server || expires_all).then(Arc::default);
        Ok(Self { plan, cluster, encoder, batch, lab, prefix, made, loaded: Cell::new(0) })
    }

    /// Keeps up with failovers, for as long as it is polled.
    pub async fn follow(&self) -> ! {
        let follow = self.cluster.follow(self.plan.scenario.apps.refresh.period());
        let Some(lab) = &self.lab else { follow.await };
        tokio::select! {
            never = follow => never,
            never = lab.supervise(&self.cluster) => never,
        }
    }

    /// How a real client connects, as variables of its environment. They hold the password.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let public = |node: Arc<Node>| match &self.lab {
            Some(lab) => lab.public_address(&node.address),
            None => node.address.clone(),
        };
        let listed = |addresses: Vec<Address>| {
            let texts = addresses.iter().map(Address::to_string);
            distinct(texts, PartialEq::eq).join(",")
        };
        let url = self.cluster.connector().url_of(public(self.cluster.primaries().swap_remove(0)));
        let mut nodes = self.cluster.nodes();
        nodes.sort_by_key(|node| !node.was_primary);
        let nodes = listed(nodes.into_iter().map(public).collect());
        let mut variables = vec![("REDIS_URL", url.reveal()), ("REDIS_NODES", nodes)];
        if let Some((sentinels, name)) = self.cluster.sentinels() {
            variables
                .extend([("REDIS_SENTINELS", listed(sentinels)), ("REDIS_MASTER", name.into())]);
        }
        variables.extend((!self.prefix.is_empty()).then(|| ("REDIS_PREFIX", self.prefix.clone())));
        variables
    }

    pub fn keyspace(&self) -> &Arc<Keyspace> {
        &self.encoder.keyspace
    }

    /// Whether hotshard writes to a server that is not its own.
    pub fn writes_to_users_server(&self) -> bool {
        self.encoder.longest_life.is_some()
    }

    /// Whether Redis or the origin is the user's own, and so may stop answering unplanned.
    pub fn waits_on_users_servers(&self) -> bool {
        self.lab.is_none() || self.plan.scenario.real_origin().is_some()
    }

    pub fn footprint(&self, capacity: Option<f64>, replies: &ReplySizes) -> Footprint {
        let workload = Workload::new(&self.plan.scenario, self.keyspace().clone(), capacity);
        let topology = self.cluster.topology();
        let nodes = self.cluster.nodes().len();
        Footprint::new(self.plan, self.keyspace(), &workload, &*topology, nodes, replies)
    }

    /// Such as `Redis 7.0.15`, if the server will say.
    pub async fn server_name(&self) -> Option<String> {
        let info = self.cluster.node(0).info("server").await.ok()?;
        let named =
            |name: &str, field: &str| Some(format!("{name} {}", info.get::<String>(field)?));
        named("Valkey", "valkey_version").or_else(|| named("Redis", "redis_version"))
    }
}

/// Names that exist nowhere, and that the user may read if the trial's keys may be read.
fn absent_names(plan: &TrialPlan, prefix: &str) -> impl Iterator<Item = Vec<u8>> {
    // Only a server that may be a proxy is asked for any.
    let keyspace =
        LazyCell::new(|| Keyspace::new(&plan.scenario, &plan.mitigation, prefix, &EvenShards(1)));
    let key = |number: u32| Key::absent(number as usize % plan.scenario.keys.len(), number);
    (0..PROBE_NAMES).map(move |number| keyspace.name(key(number).at(Part::Whole)))
}

fn spec(plan: &TrialPlan) -> Spec {
    let scenario = &plan.scenario;
    Spec {
        shards: scenario.redis.shards,
        replicas: scenario.lab_replicas(&plan.mitigation),
        config: scenario.redis.config.clone(),
        topology: scenario.redis.topology,
        relayed: plan.needs_relays(),
    }
}

pub fn longest_life(scenario: &Scenario) -> Duration {
    let keys: u64 = scenario.keys.iter().map(preloaded_ids).sum();
    LOAD_TIME.mul_f64(keys as f64) + scenario.duration() + SPARE_LIFE
}
