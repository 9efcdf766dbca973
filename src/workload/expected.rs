//! What the traffic will be on average, worked out without drawing it.

use std::time::Duration;

use super::keyspace::Key;
use super::{Flow, Workload};

impl Workload {
    /// The phase in force at `time`, if the trial has not ended.
    pub fn phase_at(&self, time: Duration) -> Option<usize> {
        self.phases.iter().position(|phase| time < phase.end)
    }

    /// The requests of a phase; `None` for `rate: max`.
    pub fn expected_requests(&self, phase: usize) -> Option<f64> {
        let phase = &self.phases[phase];
        (!phase.closed_loop).then(|| phase.flows.iter().map(|(_, pacer)| pacer.total()).sum())
    }

    /// Requests per second at `time`; `None` for `rate: max` and after the end.
    pub fn expected_rate(&self, time: Duration) -> Option<f64> {
        let phase = &self.phases[self.phase_at(time)?];
        let rates = phase.flows.iter().map(|(_, pacer)| pacer.rate_at(time - phase.start));
        (!phase.closed_loop).then(|| rates.sum())
    }

    /// The share of a phase's requests that go to `key`.
    pub fn expected_share(&self, phase: usize, key: Key) -> f64 {
        let traffic = &self.phases[phase];
        let (mut all_hot, mut named) = (0.0, 0.0);
        for &(up_to, hot) in &traffic.mix.hot {
            named += if hot == key { up_to - all_hot } else { 0.0 };
            all_hot = up_to;
        }
        let drawn = self.share_of_group(key.group()) * self.share_in_group(key);
        let mixed = named + (1.0 - all_hot) * drawn;
        let Some(all) = self.expected_requests(phase).filter(|&all| all > 0.0) else {
            return mixed;
        };
        let requests = traffic.flows.iter().map(|&(flow, pacer)| match flow {
            Flow::Mixed => pacer.total() * mixed,
            Flow::Hot(hot) | Flow::Writes(hot) if hot == key => pacer.total(),
            Flow::Hot(_) | Flow::Writes(_) => 0.0,
        });
        requests.sum::<f64>() / all
    }

    /// The share of its group's requests that draw `key`.
    pub fn share_in_group(&self, key: Key) -> f64 {
        self.keyspace.rank(key).map_or(0.0, |id| self.groups[key.group()].share_of(id))
    }

    /// The share of the requests that no hot key takes that go to `group`.
    pub fn share_of_group(&self, group: usize) -> f64 {
        self.groups[group].share
    }

    /// The writes that `write_every` makes to `key`, over all phases.
    pub fn scheduled_writes(&self, key: Key) -> f64 {
        let flows = self.phases.iter().flat_map(|phase| &phase.flows);
        let own = flows.filter(|(flow, _)| *flow == Flow::Writes(key));
        own.map(|(_, pacer)| pacer.total().ceil()).sum()
    }

    /// The hot key that is asked for most, in the phase where that is so.
    pub fn hottest(&self) -> Key {
        let heat = |key: Key| {
            let rates = self.phases.iter().enumerate().map(|(index, phase)| {
                let rate = self
                    .expected_requests(index)
                    .map(|all| all / (phase.end - phase.start).as_secs_f64());
                self.expected_share(index, key) * rate.unwrap_or(1e9)
            });
            (key, rates.fold(0.0, f64::max))
        };
        let hottest = self
            .keyspace
            .hot_keys()
            .map(heat)
            .reduce(|most, next| if next.1 > most.1 { next } else { most });
        hottest.expect("a keyspace has a hot key").0
    }

    /// The `most` busiest keys of a phase, busiest first, with their shares.
    pub fn expected_top(&self, phase: usize, most: usize) -> Vec<(Key, f64)> {
        let keyspace = &self.keyspace;
        let candidates = most + keyspace.hot_keys().count();
        let keys = (0..self.groups.len()).flat_map(|group| keyspace.keys(group).take(candidates));
        let mut top: Vec<_> = keys.map(|key| (key, self.expected_share(phase, key))).collect();
        top.retain(|&(_, share)| share > 0.0);
        top.sort_by(|a, b| b.1.total_cmp(&a.1));
        top.truncate(most);
        top
    }
}
