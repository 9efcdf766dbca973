//! `--metrics`: the run's counts, for Prometheus to scrape.

mod endpoint;
mod histogram;

use std::net::SocketAddr;
use std::sync::atomic::AtomicU64;

use endpoint::Endpoint;
pub use endpoint::parse_address;
use histogram::Histogram;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};

use super::CliError;
use super::progress::label;
use crate::engine::StatsAccumulator;
use crate::run::{Event, TickEnded};

/// Series with `N` labels each.
type Series<const N: usize, M> = Family<[(&'static str, String); N], M>;

pub struct Metrics {
    requests: Series<4, Counter>,
    latency: Series<2, Histogram>,
    lag: Series<1, Histogram>,
    demand: Series<4, Counter>,
    capacity: Series<1, Gauge<f64, AtomicU64>>,
    origin_queries: Series<1, Counter>,
    pub endpoint: Endpoint,
}

impl Metrics {
    /// Listens from now until it is dropped.
    pub fn serve(address: SocketAddr) -> Result<Self, CliError> {
        let mut all = Registry::with_prefix("hotshard");
        Ok(Self {
            requests: add(&mut all, "requests", "Requests that have ended, by outcome"),
            latency: add(&mut all, "latency_seconds", "From due to ended, shed requests left out"),
            lag: add(&mut all, "generator_lag_seconds", "From due to picked up by the generator"),
            demand: add(&mut all, "node_demand", "Commands routed to a node, sent or not"),
            capacity: add(&mut all, "node_capacity", "1x, what one node can serve in a second"),
            origin_queries: add(&mut all, "origin_queries", "Queries sent to the origin"),
            endpoint: Endpoint::open(address, all).map_err(|error| {
                CliError::unavailable(format!(
                    "--metrics: cannot listen on {address}: {error}. Give it another address"
                ))
            })?,
        })
    }

    pub fn observe(&self, event: Event<'_>) {
        let Event::TickEnded(TickEnded { plan, cluster, capacity, tick, stats }) = event else {
            return;
        };
        let trial = ("trial", label(plan));
        let phase = ("phase", plan.scenario.phases[tick.phase].name.clone());
        for (keys, hot) in [("hot", true), ("bystanders", false)] {
            let (keys, StatsAccumulator { counts, latency, .. }) =
                (("keys", keys.to_owned()), stats.of(hot));
            for (outcome, count) in [
                ("ok", counts.ok),
                ("shed", counts.shed),
                ("timed_out", counts.timed_out),
                ("failed", counts.failed),
            ] {
                let labels =
                    [trial.clone(), phase.clone(), keys.clone(), ("outcome", outcome.into())];
                self.requests.get_or_create(&labels).inc_by(count);
            }
            self.latency.get_or_create(&[trial.clone(), keys]).add(&latency);
        }
        for (node, traffic) in cluster.nodes().iter().zip(&stats.traffic) {
            let labels = [
                trial.clone(),
                ("shard", (node.shard + 1).to_string()),
                ("role", if node.was_primary { "primary" } else { "replica" }.into()),
                ("address", node.address.to_string()),
            ];
            self.demand.get_or_create(&labels).inc_by(traffic.demand);
        }
        let trial = [trial];
        self.lag.get_or_create(&trial).add(&stats.lag);
        if plan.scenario.origin.is_some() {
            self.origin_queries.get_or_create(&trial).inc_by(stats.origin.queries.iter().sum());
        }
        if let Some(capacity) = capacity {
            self.capacity.get_or_create(&trial).set(capacity);
        }
    }
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
