//! Each node's own figures through a trial, from INFO.
//!
//! The questions go over the connection that hotshard already has to a node, one at a time.

use std::cell::RefCell;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use redis::InfoDict;
use tokio::time::timeout;

use super::budget::INFO_TIMEOUT;
use super::lab::Lab;
use super::{Budget, Target};
use crate::base::runtime::{CachedInstant, clock};
use crate::client::{Node, NodeId};
use crate::results::{Reading, Usage};

const PERIOD: Duration = Duration::from_millis(500);
/// A longer trial gets a longer period, so that the result does not grow with it.
const MOST_PERIODS: u32 = 240;
/// A reading is asked for this early, so that it holds nothing of the next phase.
const LEAD: Duration = Duration::from_millis(10);
/// They cost a node less than all of INFO. Before Redis 7, each takes a command of its own.
const SECTIONS: [&str; 4] = ["server", "cpu", "memory", "stats"];

pub struct Readings<'a> {
    lab: Option<&'a Lab>,
    nodes: Vec<(Arc<Node>, RefCell<Log>)>,
}

/// One node's readings.
#[derive(Clone, Debug, Default)]
pub struct Log {
    samples: Vec<Sample>,
    /// The last reply's counters, as the node gave them, and its `run_id`.
    last: Counters,
    run_id: Option<String>,
}

#[derive(Clone, Copy, Debug)]
struct Sample {
    at: CachedInstant,
    /// Since the first sample, across restarts.
    risen: Counters,
    granted: Duration,
    memory: Option<u64>,
    maxmemory: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Counters {
    cpu_micros: Option<u64>,
    evictions: Option<u64>,
    connections: Option<u64>,
    bytes_in: Option<u64>,
    bytes_out: Option<u64>,
}

impl Counters {
    fn of(info: &InfoDict) -> Self {
        let cpu = info.get::<f64>("used_cpu_sys").zip(info.get::<f64>("used_cpu_user"));
        Self {
            cpu_micros: cpu.map(|(system, user)| ((system + user) * 1e6).round() as u64),
            evictions: info.get("evicted_keys"),
            connections: info.get("total_connections_received"),
            bytes_in: info.get("total_net_input_bytes"),
            bytes_out: info.get("total_net_output_bytes"),
        }
    }

    /// Joins the counters that both have.
    fn with(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        let both = |ours: Option<u64>, theirs: Option<u64>| Some(join(ours?, theirs?));
        Self {
            cpu_micros: both(self.cpu_micros, other.cpu_micros),
            evictions: both(self.evictions, other.evictions),
            connections: both(self.connections, other.connections),
            bytes_in: both(self.bytes_in, other.bytes_in),
            bytes_out: both(self.bytes_out, other.bytes_out),
        }
    }
}

impl<'a> Readings<'a> {
    /// Takes the reading that later ones count from. A user's node is asked only if it answered
    /// the budget: a proxy's figures are not a node's, and Twemproxy hangs up on INFO.
    pub async fn open(target: &'a Target<'_>, budget: &Budget) -> Self {
        let lab = target.lab.as_ref();
        let nodes = target.cluster.nodes().into_iter();
        let nodes = nodes.filter(|node| lab.is_some() || budget.watches(node));
        let readings = Self { lab, nodes: nodes.map(|node| (node, RefCell::default())).collect() };
        readings.take().await;
        readings
    }

    /// Reads every node now. One that does not answer soon is left out.
    pub async fn take(&self) {
        let all = join_all(self.nodes.iter().map(|(node, log)| self.read(node, log)));
        let _ = timeout(INFO_TIMEOUT, all).await;
    }

    /// Reads the nodes through phases of these lengths, for as long as it is polled.
    pub async fn watch(&self, start: CachedInstant, phases: &[Duration]) -> Infallible {
        let times = schedule(phases);
        // Each node has its own pace, and one that was silent does not make up for it.
        let watch_node = async |(node, log): &(Arc<Node>, RefCell<Log>)| {
            for &time in &times {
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

    pub fn logs(&self) -> Vec<(NodeId, Log)> {
        self.nodes.iter().map(|(node, log)| (node.id, log.borrow().clone())).collect()
    }

    async fn read(&self, node: &Node, log: &RefCell<Log>) {
        let mut commands = redis::pipe();
        for section in SECTIONS {
            commands.cmd("INFO").arg(section);
        }
        let Ok(sections) = node.ask_all::<Vec<String>>(&commands).await else { return };
        let granted = self.lab.and_then(Lab::quota_record).unwrap_or_default().granted;
        log.borrow_mut().add(&InfoDict::new(&sections.join("\n")), CachedInstant::now(), granted);
    }
}

/// When to read: at the start, at each phase's end, and evenly between.
fn schedule(phases: &[Duration]) -> Vec<Duration> {
    let period = PERIOD.max(phases.iter().sum::<Duration>() / MOST_PERIODS);
    let mut times = vec![Duration::ZERO];
    for &length in phases {
        let start = times[times.len() - 1];
        let parts = (length.div_duration_f64(period).round() as u32).max(1);
        times.extend((1..=parts).map(|part| start + length * part / parts));
    }
    times
}

impl Log {
    /// Whether the node evicted a key, or could have while it was silent before `end`.
    pub fn may_have_evicted(&self, end: CachedInstant) -> bool {
        self.samples.last().is_some_and(|last| {
            last.risen.evictions > Some(0) || last.at < end && last.maxmemory.is_some()
        })
    }

    /// The totals and the series of a load that began at `start`.
    pub fn since(&self, start: CachedInstant) -> (Option<Usage>, Vec<Reading>) {
        let Some(first) = self.samples.iter().rposition(|sample| sample.at <= start) else {
            return (None, Vec::new());
        };
        let samples = &self.samples[first..];
        let has_quota = samples.iter().any(|sample| !sample.granted.is_zero());
        let seconds = |time: Duration| time.as_micros() as f64 / 1e6;
        let reading = |sample: &Sample| {
            let Counters { cpu_micros, connections, bytes_in, bytes_out, .. } =
                sample.risen.with(samples[0].risen, u64::saturating_sub);
            Reading {
                at_s: seconds(sample.at - start),
                cpu_s: cpu_micros.map(|micros| micros as f64 / 1e6),
                cpu_allowed_s: has_quota.then(|| seconds(sample.granted - samples[0].granted)),
                memory: sample.memory,
                maxmemory: sample.maxmemory,
                evictions: sample.risen.evictions,
                connections,
                bytes_in,
                bytes_out,
            }
        };
        let readings: Vec<_> = samples.iter().map(reading).collect();
        (Usage::of(&readings), readings)
    }

    fn add(&mut self, info: &InfoDict, at: CachedInstant, granted: Duration) {
        let now = Counters::of(info);
        let run_id = info.get::<String>("run_id");
        let zero = now.with(now, u64::saturating_sub);
        let rise = match self.samples.last() {
            None => zero,
            Some(_) if run_id == self.run_id => now.with(self.last, u64::saturating_sub),
            // A new process counts from zero. An old one has taken over the address, and what it
            // did before is not this trial's. Uptime is in whole seconds.
            Some(previous) => {
                let gap = (at - previous.at).as_secs() + 1;
                let uptime = info.get::<u64>("uptime_in_seconds");
                if uptime.is_some_and(|uptime| uptime <= gap) { now } else { zero }
            }
        };
        let so_far = self.samples.last().map_or(zero, |previous| previous.risen);
        let risen = so_far.with(rise, u64::saturating_add);
        (self.last, self.run_id) = (now, run_id);
        let bytes = |name| info.get::<u64>(name).filter(|&bytes| bytes > 0);
        let memory = bytes("used_memory");
        self.samples.push(Sample { at, risen, granted, memory, maxmemory: bytes("maxmemory") });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// The replies come a second apart, and the load begins with the second.
    fn usage(replies: &[&str]) -> Option<Usage> {
        let mut log = Log::default();
        for (index, fields) in (0..).zip(replies) {
            let info = InfoDict::new(&fields.replace(' ', "\r\n"));
            log.add(&info, CachedInstant::ZERO + SECOND * index, Duration::ZERO);
        }
        log.since(CachedInstant::ZERO + SECOND).0
    }

    #[test]
    fn evictions_count_from_before_the_preload_and_the_rest_from_the_start() {
        let usage = usage(&[
            "evicted_keys:100 total_net_input_bytes:10",
            "evicted_keys:130 total_net_input_bytes:500",
            "evicted_keys:135 total_net_input_bytes:570",
        ]);
        let Usage { evictions, preload_evictions, bytes_in, cpu_s, .. } = usage.unwrap();
        assert_eq!((evictions, preload_evictions), (Some(35), Some(30)));
        assert_eq!((bytes_in, cpu_s), (Some(70), None));
    }

    #[test]
    fn counters_that_start_again_give_no_negative_or_invented_figure() {
        let evictions = |last| {
            let before = ["run_id:a evicted_keys:100", "run_id:a evicted_keys:110"];
            usage(&[before[0], before[1], last]).unwrap().evictions
        };
        assert_eq!(evictions("run_id:b uptime_in_seconds:0 evicted_keys:5"), Some(15));
        assert_eq!(evictions("run_id:b uptime_in_seconds:1 evicted_keys:500"), Some(510));
        assert_eq!(evictions("run_id:b uptime_in_seconds:9000 evicted_keys:500"), Some(10));
        assert_eq!(evictions("run_id:a evicted_keys:0"), Some(10));
    }

    #[test]
    fn a_node_that_fell_silent_before_the_load_has_no_figures_of_it() {
        let silent = usage(&["total_net_input_bytes:10", "total_net_input_bytes:500"]);
        assert_eq!((silent.unwrap().bytes_in, usage(&[])), (None, None));
    }

    #[test]
    fn each_phase_ends_with_a_reading_and_a_long_trial_gets_no_more() {
        let times = schedule(&[SECOND / 10, SECOND]);
        assert_eq!(Vec::from_iter(times.iter().map(Duration::as_millis)), [0, 100, 600, 1100]);
        assert_eq!(schedule(&[SECOND * 86_400]).len() as u32, MOST_PERIODS + 1);
    }
}
