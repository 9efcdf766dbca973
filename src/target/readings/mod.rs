//! Each node's own figures through a trial, from INFO.
//!
//! The questions go over the connection that hotshard already has to a node, one at a time.

mod counters;
mod log;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
pub use log::Log;
use redis::InfoDict;
use tokio::time::timeout;

use super::budget::INFO_TIMEOUT;
use super::lab::Lab;
use super::{Budget, Target};
use crate::base::runtime::{CachedInstant, clock};
use crate::client::{Node, NodeId, Traffic};

const PERIOD: Duration = Duration::from_millis(500);
/// A longer trial gets a longer period, so that the result does not grow with it.
const MOST_PERIODS: u32 = 240;
/// A reading is asked for this early, so that it holds nothing of the next phase.
const LEAD: Duration = Duration::from_millis(10);
/// They cost a node less than all of INFO. Before Redis 7, each takes a command of its own.
const SECTIONS: [&str; 4] = ["server", "cpu", "memory", "stats"];
/// Only where the servers must count the commands.
const COUNTING_SECTIONS: [&str; 2] = ["commandstats", "replication"];

pub struct Readings<'a> {
    lab: Option<&'a Lab>,
    counts_commands: bool,
    nodes: Vec<(Arc<Node>, RefCell<Log>)>,
}

impl<'a> Readings<'a> {
    /// Takes the reading that later ones count from. A user's node is asked only if it answered
    /// the budget: a proxy's figures are not a node's, and Twemproxy hangs up on INFO.
    pub async fn open(target: &'a Target<'_>, budget: &Budget) -> Self {
        let lab = target.lab.as_ref();
        let nodes = target.cluster.nodes().into_iter();
        let nodes = nodes.filter(|node| lab.is_some() || budget.watches(node));
        let counts_commands = target.plan.is_counted_by_servers();
        let readings = Self {
            lab,
            counts_commands,
            nodes: nodes.map(|node| (node, RefCell::default())).collect(),
        };
        readings.take().await;
        readings
    }

    /// Reads every node now. One that does not answer soon is left out.
    pub async fn take(&self) {
        let all = join_all(self.nodes.iter().map(|(node, log)| self.read(node, log)));
        let _ = timeout(INFO_TIMEOUT, all).await;
    }

    /// Reads the nodes at these times, for as long as it is polled.
    pub async fn watch(&self, start: CachedInstant, times: &[Duration]) -> ! {
        // Each node has its own pace, and one that was silent does not make up for it.
        let watch_node = async |(node, log): &(Arc<Node>, RefCell<Log>)| {
            for &time in times {
                if CachedInstant::now() < start + time {
                    let wait = (start + time - CachedInstant::now()).saturating_sub(LEAD);
                    clock::sleep(wait).await;
                    self.read(node, log).await;
                }
            }
        };
        join_all(self.nodes.iter().map(watch_node)).await;
        std::future::pending().await
    }

    /// By node: what each took over the latest `time` that it has told of.
    pub fn latest_traffic(&self, time: Duration) -> Vec<Traffic> {
        by_node(self.nodes.iter().map(|(node, log)| (node.id, log.borrow().latest_traffic(time))))
    }

    pub fn logs(&self) -> Vec<(NodeId, Log)> {
        self.nodes.iter().map(|(node, log)| (node.id, log.borrow().clone())).collect()
    }

    async fn read(&self, node: &Node, log: &RefCell<Log>) {
        let mut commands = redis::pipe();
        for section in
            SECTIONS.iter().chain(COUNTING_SECTIONS.iter().filter(|_| self.counts_commands))
        {
            commands.cmd("INFO").arg(section);
        }
        let Ok(sections) = node.ask_all::<Vec<String>>(&commands).await else { return };
        let granted = self.lab.and_then(Lab::quota_record).unwrap_or_default().granted;
        log.borrow_mut().add(&InfoDict::new(&sections.join("\n")), CachedInstant::now(), granted);
    }
}

/// A list in which each node's traffic stands at its id.
pub fn by_node(traffic: impl Iterator<Item = (NodeId, Traffic)>) -> Vec<Traffic> {
    let mut list = Vec::new();
    for (id, traffic) in traffic {
        list.resize(list.len().max(id + 1), Traffic::default());
        list[id] = traffic;
    }
    list
}

/// When to read: at the start, at each phase's end, and evenly between.
pub fn reading_times(phases: &[Duration]) -> Vec<Duration> {
    let period = PERIOD.max(phases.iter().sum::<Duration>() / MOST_PERIODS);
    let mut times = vec![Duration::ZERO];
    for &length in phases {
        let start = times[times.len() - 1];
        let parts = (length.div_duration_f64(period).round() as u32).max(1);
        times.extend((1..=parts).map(|part| start + length * part / parts));
    }
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn each_phase_ends_with_a_reading_and_a_long_trial_gets_no_more() {
        let times = reading_times(&[SECOND / 10, SECOND]);
        assert_eq!(Vec::from_iter(times.iter().map(Duration::as_millis)), [0, 100, 600, 1100]);
        assert_eq!(reading_times(&[SECOND * 86_400]).len() as u32, MOST_PERIODS + 1);
    }
}
