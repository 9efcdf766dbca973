//! One node's readings through a trial.

use std::time::Duration;

use redis::InfoDict;

use super::counters::Counters;
use crate::base::runtime::CachedInstant;
use crate::client::Traffic;
use crate::results::{Reading, Usage};

const SILENT_AFTER: Duration = Duration::from_millis(1500);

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

impl Log {
    /// Whether the node evicted a key, or could have while it was silent before `end`.
    pub fn may_have_evicted(&self, end: CachedInstant) -> bool {
        self.samples.last().is_some_and(|last| {
            last.risen.evictions > Some(0) || last.at < end && last.maxmemory.is_some()
        })
    }

    /// Notes that the load began at `start`, so that none of it is spread over the time before.
    pub fn idle_until(&mut self, start: CachedInstant) {
        self.samples
            .iter_mut()
            .rfind(|sample| sample.at <= start)
            .into_iter()
            .for_each(|it| it.at = start);
    }

    /// What the node took between two moments, as if it were steady between two readings.
    pub fn traffic(&self, from: CachedInstant, to: CachedInstant) -> Traffic {
        let count =
            |of: fn(&Counters) -> Option<u64>| self.total_at(to, of) - self.total_at(from, of);
        Traffic {
            demand: count(|it| it.demand),
            commands: count(|it| it.calls),
            bytes: count(|it| Some(it.bytes_in? + it.bytes_out?)),
            connections: count(|it| it.connections),
        }
    }

    /// As [`Self::traffic`], over the latest `time` that it knows of; nothing if it has fallen silent.
    pub fn latest_traffic(&self, time: Duration) -> Traffic {
        let is_recent = |last: &&Sample| CachedInstant::recent() - last.at < SILENT_AFTER;
        let Some(last) = self.samples.last().filter(is_recent) else { return Traffic::default() };
        self.traffic(CachedInstant::ZERO + (last.at - (CachedInstant::ZERO + time)), last.at)
    }

    fn total_at(&self, time: CachedInstant, of: fn(&Counters) -> Option<u64>) -> u64 {
        let next = self.samples.partition_point(|sample| sample.at <= time);
        let Some(before) = self.samples[..next].last() else { return 0 };
        let so_far = of(&before.risen).unwrap_or(0);
        let part = self.samples.get(next).map(|after| {
            let rise = of(&after.risen).unwrap_or(0).saturating_sub(so_far);
            rise as f64 * (time - before.at).div_duration_f64(after.at - before.at)
        });
        so_far + part.unwrap_or(0.0) as u64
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

    pub(super) fn add(&mut self, info: &InfoDict, at: CachedInstant, granted: Duration) {
        let now = Counters::of(info);
        let run_id = info.get::<String>("run_id");
        let zero = now.with(now, u64::saturating_sub);
        let mut rise = match self.samples.last() {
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
        // A replica also counts the writes of its primary.
        if info.get::<String>("role").as_deref() == Some("slave") {
            rise.demand = rise.demand.min(rise.lookups);
            rise.calls = rise.demand;
        }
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
}
