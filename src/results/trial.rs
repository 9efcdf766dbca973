//! One trial in `result.json`. Times ending in `_s` count from the start of the first phase.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Audience, Bottleneck, Breach, Costs, Counters, Detection, Distribution, NodeStats, Role,
    Search, Service, Setup, Slo, Stats, Stock, Verdict, Warning,
};

/// Totals leave warm-ups out. Fields marked "judged" are worked out from the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The name of its entry in `mitigations`; rounds and swept values share it.
    pub name: String,
    /// The round of `--repeat`, from 0.
    pub round: u32,
    /// The value of `--sweep`, as typed.
    pub swept: Option<String>,
    /// False if it was cut short.
    pub complete: bool,
    /// When its first phase began, in seconds since 1970.
    pub started: f64,
    /// Judged.
    pub verdict: Option<Verdict>,
    /// Judged: why it fails.
    #[serde(default)]
    pub breaches: Vec<Breach>,
    /// Judged in part.
    pub warnings: Vec<Warning>,
    pub setup: Setup,
    pub goal: Option<Slo>,
    pub total: Stats,
    pub hot: Stats,
    pub bystanders: Stats,
    pub phases: Vec<Phase>,
    pub groups: Vec<Group>,
    pub nodes: Vec<NodeStats>,
    /// `apps.workers`, added up over the apps; null for no limit.
    #[serde(default)]
    pub app_threads: Option<u64>,
    /// Judged: the busiest node's demand per second, in its busiest phase.
    pub peak: f64,
    /// Judged: that demand over the mean of the nodes.
    pub skew: Option<f64>,
    pub generator: Generator,
    /// The largest scale that met the goal.
    pub headroom: Option<f64>,
    /// How `headroom` was found.
    pub search: Option<Search>,
    /// Null for modelled apps.
    #[serde(default)]
    pub service: Option<Service>,
    pub origin: Option<Origin>,
    pub stock: Option<Stock>,
    pub counters: Option<Counters>,
    /// The `string` keys whose last acknowledged write Redis did not show.
    #[serde(default)]
    pub lost_values: u64,
    pub costs: Costs,
    /// Why requests failed, such as `OOM` or `connection lost`, and how many.
    pub errors: BTreeMap<String, u64>,
    pub faults: Vec<Fault>,
    pub detection: Option<Detection>,
    pub top_keys: Vec<TopKey>,
    /// Slowest first.
    pub slowest: Vec<SlowRequest>,
    /// Covers warm-ups too. No interval spans two phases.
    pub intervals: Vec<Interval>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Phase {
    pub name: String,
    pub start_s: f64,
    /// As run, which is less than planned in a trial that was cut short.
    pub duration_s: f64,
    pub warmup: bool,
    /// True for `rate: max`.
    pub closed_loop: bool,
    /// The keys that it names under `hot`.
    pub hot_keys: Vec<String>,
    #[serde(flatten)]
    pub stats: Stats,
    pub hot: Stats,
    pub bystanders: Stats,
    /// Commands routed to each of the trial's `nodes`.
    pub demand: Vec<u64>,
    /// Judged: what filled, the root cause first.
    #[serde(default)]
    pub bottlenecks: Option<Vec<Bottleneck>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    #[serde(flatten)]
    pub stats: Stats,
    pub origin_queries: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Generator {
    /// All of this process, during the phases.
    pub cpu_s: f64,
    /// Judged from `lag_ms`; null for `rate: max`.
    pub lag_p99_ms: Option<f64>,
    /// From due to picked up.
    pub lag_ms: Distribution,
    pub threads: u32,
    /// The time that the preload took.
    pub preload_s: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub queries: u64,
    /// False for the model.
    pub real: bool,
    pub connections: u32,
    /// The most connections in use at once.
    pub peak_in_use: u32,
    /// The most queries waiting for a connection at once.
    pub peak_waiting: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// Such as `kill hot-primary`.
    pub label: String,
    pub start_s: f64,
    /// When it was undone, or a one-off was done; null if it lasted to the end.
    pub end_s: Option<f64>,
    /// False for a failover that hotshard saw but did not cause.
    pub planned: bool,
    /// Judged: from its start until service was healthy for good; 0 if it did no harm; null if
    /// service did not recover.
    pub recovery_s: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TopKey {
    pub key: String,
    pub requests: u64,
    /// Judged: of all requests offered.
    pub share: f64,
    pub shard: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SlowRequest {
    /// `app-N/M`: that app's Mth request, the same in every trial.
    pub id: String,
    pub key: String,
    pub hot: bool,
    pub write: bool,
    pub due_s: f64,
    /// `ok`, `timed out` or `failed`.
    pub outcome: String,
    pub latency_ms: f64,
    /// Where the time went. The rest is lag and the pause between retries.
    pub limiter_ms: f64,
    pub pool_ms: f64,
    pub redis_ms: f64,
    pub lock_ms: f64,
    pub origin_ms: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub start_s: f64,
    pub duration_s: f64,
    /// An index into the trial's `phases`.
    pub phase: usize,
    #[serde(flatten)]
    pub stats: Stats,
    /// The requests that the goal is about, if those are not all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audience: Option<Stats>,
    /// Commands routed to each of the trial's `nodes`, those sent, and the bytes both ways.
    pub demand: Vec<u64>,
    #[serde(default)]
    pub commands: Vec<u64>,
    #[serde(default)]
    pub bytes: Vec<u64>,
    /// The connections that were opened to each.
    #[serde(default)]
    pub connections: Vec<u64>,
    /// Requests offered and served in each of the trial's `groups`.
    pub group_offered: Vec<u64>,
    pub group_ok: Vec<u64>,
    pub origin_queries: u64,
    /// The most origin connections in use at once.
    pub origin_in_use: u32,
}

impl Trial {
    /// Its name, with the swept value if there is one.
    pub fn label(&self) -> String {
        match &self.swept {
            Some(value) => format!("{} @ {value}", self.name),
            None => self.name.clone(),
        }
    }

    /// The phases that count: all but warm-ups.
    pub fn measured_phases(&self) -> impl Iterator<Item = &Phase> {
        self.phases.iter().filter(|phase| !phase.warmup)
    }

    /// Of the measured phases, the one with the highest [`Phase::peak`].
    pub(crate) fn busiest_phase(&self) -> Option<&Phase> {
        self.measured_phases().max_by(|a, b| a.peak().total_cmp(&b.peak()))
    }

    /// Whose requests the goal is about: all of them if there is no goal.
    pub(crate) fn audience(&self) -> Audience {
        self.goal.as_ref().map(|goal| goal.of).unwrap_or_default()
    }

    /// The busiest node's demand in `phase` over the mean, which leaves out replicas that took
    /// no command in the trial.
    pub fn skew_in(&self, phase: &Phase) -> Option<f64> {
        let in_use = self.nodes.iter().filter(|node| node.role == Role::Primary || node.demand > 0);
        let sum: f64 = phase.demand.iter().map(|&commands| commands as f64).sum();
        let most = *phase.demand.iter().max()? as f64;
        (sum > 0.0).then(|| most * in_use.count() as f64 / sum)
    }

    /// The connections that were opened to Redis, warm-ups apart.
    pub fn connections_opened(&self) -> u64 {
        self.nodes.iter().map(|node| node.connections).fold(0, u64::saturating_add)
    }

    /// Acknowledged writes that Redis did not show, of all kinds of key.
    pub fn lost_writes(&self) -> u64 {
        let stock = self.stock.as_ref().map_or(0, |stock| stock.lost_writes);
        stock + self.counters.as_ref().map_or(0, |counters| counters.lost_writes) + self.lost_values
    }

    /// Writes that Redis applied more often than they were asked for.
    pub fn doubled_writes(&self) -> u64 {
        let stock = self.stock.as_ref().map_or(0, |stock| stock.doubled_writes);
        stock + self.counters.as_ref().map_or(0, |counters| counters.doubled_writes)
    }
}

impl Phase {
    pub fn of(&self, audience: Audience) -> &Stats {
        match audience {
            Audience::All => &self.stats,
            Audience::Hot => &self.hot,
            Audience::Bystanders => &self.bystanders,
        }
    }

    /// A count from this phase, per second.
    pub fn rate(&self, count: u64) -> f64 {
        if self.duration_s > 0.0 { count as f64 / self.duration_s } else { 0.0 }
    }

    /// The busiest node's demand per second.
    pub fn peak(&self) -> f64 {
        self.rate(self.demand.iter().copied().max().unwrap_or(0))
    }
}

impl Interval {
    pub fn end_s(&self) -> f64 {
        self.start_s + self.duration_s
    }

    /// By when every request that was due in it had ended.
    pub fn last_answer_s(&self) -> f64 {
        self.end_s() + self.stats.latency_ms.max.unwrap_or(0.0) / 1e3
    }

    /// The requests that the goal is about.
    pub fn judged(&self) -> &Stats {
        self.audience.as_ref().unwrap_or(&self.stats)
    }

    pub fn connections_opened(&self) -> u64 {
        self.connections.iter().copied().fold(0, u64::saturating_add)
    }

    /// Its lists that have a count for each node.
    pub(crate) fn by_node(&mut self) -> [&mut Vec<u64>; 4] {
        [&mut self.demand, &mut self.commands, &mut self.bytes, &mut self.connections]
    }
}
