//! How much of each limit was in use, interval by interval.

use super::{Interval, Phase, Reading, Resource, Stats, Trial};

/// The share of a modelled limit, and of a node's CPU, at which it is saturated.
const FULL: f64 = 0.95;
const FULL_CPU: f64 = 0.9;
/// A service shares its cores, so it gets less of them when it wants all.
const BUSY_SERVICE: f64 = 0.8;
/// A p99 above this is more than a CPU quota's pauses explain.
const LONG_WAIT_MS: f64 = 50.0;
/// The precision with which requests in flight are counted.
const STEP_MICROS: u64 = 10_000;

/// A trial's intervals, with a figure for each.
pub type Series<'a, T> = Vec<(&'a Interval, T)>;

impl Trial {
    pub fn intervals_of<'a>(&'a self, phase: &'a Phase) -> impl Iterator<Item = &'a Interval> {
        self.intervals.iter().filter(|interval| self.is_in(interval, phase))
    }

    /// Whether, in each interval of `phase`, `resource` was saturated and requests waited. `node`
    /// matters only for a resource that each node has.
    pub(crate) fn saturation<'a>(
        &'a self,
        phase: &'a Phase,
        resource: Resource,
        node: usize,
    ) -> Series<'a, bool> {
        let waited = |interval: &Interval| phase.closed_loop || interval.stats.waited();
        let with_requests_in_flight = |is_full: &dyn Fn(&Interval, f64) -> bool| {
            let all = self.in_flight(phase).into_iter();
            all.map(|(it, requests)| (it, waited(it) && is_full(it, requests))).collect()
        };
        match (resource, self.app_threads, &self.origin) {
            (Resource::AppThreads, Some(threads), _) => with_requests_in_flight(&|it, requests| {
                it.stats.thread_timeouts > 0 || !phase.closed_loop && requests > threads as f64
            }),
            // A small pool is often all in use with no queue to speak of.
            (Resource::OriginPool, _, Some(origin)) if origin.peak_in_use >= origin.connections => {
                let long_queue = 2.0 * f64::from(origin.connections) + 5.0;
                with_requests_in_flight(&|it, requests| {
                    it.origin_in_use >= origin.connections
                        && (phase.closed_loop || it.stats.too_slow() > 0 || requests > long_queue)
                })
            }
            (Resource::ServiceCpu, ..) => {
                let is_full = |it: &Interval| self.service_was_busy(it) == Some(true) && waited(it);
                self.intervals_of(phase).map(|it| (it, is_full(it))).collect()
            }
            _ => {
                let full = if resource == Resource::Cpu { FULL_CPU } else { FULL };
                let shares = self.utilization(phase, resource, node).into_iter();
                shares.map(|(it, share)| (it, share >= Some(full) && waited(it))).collect()
            }
        }
    }

    /// The commands that were sent to a node, with what its new connections counted as.
    pub(crate) fn sent_to(&self, node: usize, interval: &Interval) -> Option<u64> {
        let cost = u64::from(self.setup.connection_cost.unwrap_or(0));
        let opened = interval.connections.get(node).copied().unwrap_or(0);
        Some(interval.commands.get(node)?.saturating_add(opened.saturating_mul(cost)))
    }

    /// The share of a node's `resource` that was in use in each interval of `phase`, if known.
    pub(super) fn utilization<'a>(
        &'a self,
        phase: &'a Phase,
        resource: Resource,
        node: usize,
    ) -> Series<'a, Option<f64>> {
        // Traffic is counted before the link delays it, so what does not fit is carried over.
        let mut backlog = 0.0;
        let mut modelled = |interval: &Interval, used: Option<u64>, limit: Option<f64>| {
            let Some(limit) = limit else { return Some(0.0) };
            let room = limit * interval.duration_s;
            let offered = backlog + used? as f64;
            backlog = (offered - room).max(0.0);
            Some((offered / room).min(1.0))
        };
        let bandwidth = self.setup.bandwidth_limit.map(|bytes| bytes as f64);
        let share = |interval: &'a Interval| match resource {
            Resource::Cpu => (interval, cpu_share(&self.nodes[node].readings, interval)),
            Resource::Commands => {
                (interval, modelled(interval, self.sent_to(node, interval), self.setup.ops_limit))
            }
            Resource::Link => {
                (interval, modelled(interval, interval.bytes.get(node).copied(), bandwidth))
            }
            _ => (interval, None),
        };
        self.intervals.iter().map(share).filter(|(it, _)| self.is_in(it, phase)).collect()
    }

    /// The requests that were due but had not ended, at the end of each interval of `phase`.
    /// Those of intervals in which none waited long are left out.
    fn in_flight<'a>(&'a self, phase: &'a Phase) -> Series<'a, f64> {
        let mut series: Series<f64> = self.intervals_of(phase).map(|it| (it, 0.0)).collect();
        for first in 0..series.len() {
            let due = series[first].0;
            if !due.stats.waited() {
                continue;
            }
            let histogram = due.stats.latency_ms.histogram();
            let step = STEP_MICROS.max(histogram.max() / 100);
            for bucket in histogram.iter_linear(step) {
                let latency_s = bucket.value_iterated_to().saturating_sub(step) as f64 / 1e6;
                let later = series[first..].iter_mut();
                for (it, sum) in later.take_while(|(it, _)| it.end_s() < due.end_s() + latency_s) {
                    let share = (due.end_s() + latency_s - it.end_s()) / due.duration_s;
                    *sum += share.min(1.0) * bucket.count_since_last_iteration() as f64;
                }
            }
        }
        series
    }

    /// Whether a process of the service was held to its one core, or all of them used what hotshard
    /// and the lab left of the machine.
    fn service_was_busy(&self, interval: &Interval) -> Option<bool> {
        let service = self.service.as_ref()?;
        let (from, to) = around(&service.readings, interval, |reading| reading.at_s)?;
        let used = (to.cpu_s - from.cpu_s) / (to.at_s - from.at_s);
        let lab = self.nodes.iter().filter(|_| self.setup.lab).filter_map(|it| it.usage?.cpu_s);
        let others = (self.generator.cpu_s + lab.sum::<f64>()) / self.intervals.last()?.end_s();
        let left = f64::from(service.cores) - others;
        Some((to.busiest - 1.0).abs() <= 1.0 - BUSY_SERVICE || used >= BUSY_SERVICE * left)
    }

    fn is_in(&self, interval: &Interval, phase: &Phase) -> bool {
        self.phases.get(interval.phase).is_some_and(|own| own.name == phase.name)
    }
}

/// The readings on either side of the interval's middle.
fn around<'a, T>(
    readings: &'a [T],
    interval: &Interval,
    at_s: fn(&T) -> f64,
) -> Option<(&'a T, &'a T)> {
    let middle = interval.start_s + interval.duration_s / 2.0;
    let next = readings.partition_point(|reading| at_s(reading) <= middle);
    readings.get(next.checked_sub(1)?).zip(readings.get(next))
}

/// Of its quota, or else of one core.
fn cpu_share(readings: &[Reading], interval: &Interval) -> Option<f64> {
    let (from, to) = around(readings, interval, |reading| reading.at_s)?;
    let allowed = |reading: &Reading| reading.cpu_allowed_s.unwrap_or(reading.at_s);
    let allowed = allowed(to) - allowed(from);
    (allowed > 0.0).then_some((to.cpu_s? - from.cpu_s?) / allowed)
}

impl Stats {
    /// Whether requests were held up, other than by the generator.
    pub(super) fn waited(&self) -> bool {
        let is_generators = self.lagged > self.too_slow();
        !is_generators && (self.too_slow() > 0 || self.latency_ms.p99 > Some(LONG_WAIT_MS))
    }

    /// The requests that timed out or were slower than the goal, other than through lag.
    fn too_slow(&self) -> u64 {
        [self.shed, self.failed, self.lagged]
            .into_iter()
            .fold(self.missed_goal, u64::saturating_sub)
    }
}
