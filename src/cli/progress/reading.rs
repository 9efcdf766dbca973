//! From a stretch of ticks to the figures that are shown of it.

use std::time::Duration;

use crate::base::figures::{digits, millis, percent, rate};
use crate::base::text::plain;
use crate::client::{Cluster, NodeId};
use crate::engine::TickStats;
use crate::run::TickEnded;

#[derive(Default)]
pub struct Reading {
    pub length: Duration,
    stats: TickStats,
}

/// Rates are per second.
#[derive(Clone, Debug)]
pub struct Figures {
    pub phase: String,
    /// Of the trial.
    pub left: Duration,
    pub offered: f64,
    pub served: f64,
    pub p99: Option<Duration>,
    /// Each node's name and demand, by shard.
    pub nodes: Vec<(String, f64)>,
    /// What one node can serve, where that is known.
    pub capacity: Option<f64>,
}

impl Reading {
    pub fn of(TickEnded { tick, stats, .. }: TickEnded<'_>) -> Self {
        Self { length: tick.end - tick.start, stats: stats.clone() }
    }

    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for part in parts {
            sum.length += part.length;
            sum.stats.add(&part.stats);
        }
        sum
    }

    /// `last` is the latest tick of the stretch.
    pub fn figures(&self, last: TickEnded<'_>) -> Figures {
        let scenario = &last.plan.scenario;
        let total = self.stats.total();
        let per_second = |count: u64| count as f64 / self.length.as_secs_f64();
        let nodes = node_names(last.cluster).into_iter().map(|(name, id)| {
            (name, per_second(self.stats.traffic.get(id).map_or(0, |traffic| traffic.demand)))
        });
        Figures {
            phase: plain(&scenario.phases[last.tick.phase].name),
            left: scenario.duration().saturating_sub(last.tick.end),
            offered: per_second(total.counts.offered),
            served: per_second(total.counts.ok),
            p99: total.latency.quantile(0.99),
            nodes: nodes.collect(),
            capacity: last.capacity.or(scenario.redis.limits.ops),
        }
    }
}

/// Such as `shard-2 r1`, by shard, each with the node's id.
pub fn node_names(cluster: &Cluster) -> Vec<(String, NodeId)> {
    let mut nodes = cluster.nodes();
    nodes.sort_by_key(|node| (node.shard, node.id));
    let shards = nodes.chunk_by(|a, b| a.shard == b.shard);
    let names = shards.flat_map(|shard| shard.iter().enumerate()).map(|(replica, node)| {
        let suffix = if replica == 0 { String::new() } else { format!(" r{replica}") };
        (format!("shard-{}{suffix}", node.shard + 1), node.id)
    });
    names.collect()
}

impl Figures {
    pub fn time_left(&self) -> String {
        let whole_seconds = Duration::from_secs(self.left.as_secs_f64().ceil() as u64);
        format!("{} left", humantime::format_duration(whole_seconds))
    }

    /// Offered, served and p99.
    pub fn requests(&self) -> [String; 3] {
        let share = (self.offered > 0.0).then(|| percent(self.served / self.offered));
        let p99 = self.p99.map(|p99| millis(p99.as_secs_f64() * 1e3));
        [
            format!("offered {}", rate(self.offered)),
            format!("served {} ({})", rate(self.served), share.as_deref().unwrap_or("-")),
            format!("p99 {}", p99.as_deref().unwrap_or("-")),
        ]
    }

    /// A node's demand, as a multiple of 1x where that is known.
    pub fn load(&self, demand: f64) -> String {
        match self.capacity {
            Some(capacity) => {
                format!("{}x", digits((demand / capacity * 100.0).round() / 100.0, 2))
            }
            None => rate(demand),
        }
    }

    /// All of it in one line, for a log.
    pub fn line(&self) -> String {
        let mut parts = self.requests().to_vec();
        let busiest = self.nodes.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        parts.extend(busiest.map(|(name, demand)| format!("{name} at {}", self.load(*demand))));
        parts.extend((!self.left.is_zero()).then(|| self.time_left()));
        format!("{}: {}", self.phase, parts.join(", "))
    }
}
