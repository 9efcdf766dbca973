//! The requests that stand out: the busiest keys and the slowest answers.

use std::cmp::Reverse;
use std::time::Duration;

use super::Ended;
use crate::app::{Journey, Outcome, Unserved};
use crate::keyspace::{Id, Key, Keyspace, Part, SlotMap};
use crate::results::{SlowRequest, TopKey};
use crate::workload::Request;

/// Ids are in order of popularity, so the busiest keys are among a group's first, or are hot. That
/// lets them be counted exactly, with no sketch on the request path.
const CANDIDATES: usize = 256;
const TOP_KEYS: usize = 10;
const SLOWEST: usize = 20;

#[derive(Clone, Debug)]
pub struct Notable {
    /// By group, then by id from 1. The last place takes all the rest, which spares a branch that
    /// the CPU could not predict.
    plain: Vec<[u64; CANDIDATES + 1]>,
    hot: Vec<u64>,
    /// Slowest first.
    slowest: Vec<Slow>,
    /// What a request must exceed to join `slowest`.
    slow_enough: Duration,
}

#[derive(Clone, Copy, Debug)]
struct Slow {
    /// From 0, among the whole fleet.
    app: u32,
    request: Request,
    outcome: Outcome,
    journey: Journey,
    latency: Duration,
}

impl Notable {
    pub fn new(keyspace: &Keyspace) -> Self {
        let (plain, hot) = (
            vec![[0; CANDIDATES + 1]; keyspace.groups().len()],
            vec![0; keyspace.hot_keys().count()],
        );
        Self { plain, hot, slowest: Vec::new(), slow_enough: Duration::ZERO }
    }

    #[inline]
    pub fn count(&mut self, key: Key, requests: u64) {
        match key.id() {
            Id::Plain(id) => self.plain[key.group()][(id as usize - 1).min(CANDIDATES)] += requests,
            Id::Hot(index) => self.hot[index] += requests,
            Id::Absent(_) => {}
        }
    }

    #[inline]
    pub fn time(&mut self, app: u32, ended: &Ended<'_>) {
        if ended.latency > self.slow_enough && ended.outcome != Err(Unserved::Shed) {
            let &Ended { request: &request, outcome, journey: &journey, latency, .. } = ended;
            self.keep(Slow { app, request, outcome, journey, latency });
        }
    }

    pub fn add(&mut self, other: &Self) {
        let ours = self.plain.iter_mut().flatten().chain(&mut self.hot);
        ours.zip(other.plain.iter().flatten().chain(&other.hot))
            .for_each(|(ours, theirs)| *ours += theirs);
        other.slowest.iter().for_each(|&slow| self.keep(slow));
    }

    pub fn top_keys(&self, keyspace: &Keyspace, slots: &impl SlotMap) -> Vec<TopKey> {
        let plain = self.plain.iter().enumerate().flat_map(|(group, counts)| {
            counts[..CANDIDATES]
                .iter()
                .zip(1..)
                .map(move |(&requests, id)| (keyspace.key(group, id), requests))
        });
        let mut keys: Vec<_> =
            keyspace.hot_keys().zip(self.hot.iter().copied()).chain(plain).collect();
        keys.retain(|&(_, requests)| requests > 0);
        keys.sort_by_key(|&(_, requests)| Reverse(requests));
        let top_key = |(key, requests): (Key, u64)| TopKey {
            key: keyspace.label(key),
            requests,
            share: 0.0,
            shard: slots.shard_of(keyspace.slot(key.at(Part::Whole))) as u32 + 1,
        };
        keys.into_iter().take(TOP_KEYS).map(top_key).collect()
    }

    pub fn slowest(&self, keyspace: &Keyspace) -> Vec<SlowRequest> {
        let ms = |time: Duration| time.as_micros() as f64 / 1e3;
        let describe = |&Slow { app, request, outcome, journey, latency }: &Slow| SlowRequest {
            id: format!("app-{}/{}", app + 1, request.number),
            key: keyspace.label(request.key),
            hot: request.key.is_hot(),
            write: request.write,
            due_s: request.due.as_secs_f64(),
            outcome: match outcome {
                Ok(_) => "ok",
                Err(Unserved::PoolTimeout | Unserved::Timeout) => "timed out",
                Err(_) => "failed",
            }
            .into(),
            latency_ms: ms(latency),
            limiter_ms: ms(journey.limiter.get()),
            pool_ms: ms(journey.pool.get()),
            redis_ms: ms(journey.redis.get()),
            lock_ms: ms(journey.lock.get()),
            origin_ms: ms(journey.origin.get()),
        };
        self.slowest.iter().map(describe).collect()
    }

    #[cold]
    fn keep(&mut self, slow: Slow) {
        self.slowest
            .insert(self.slowest.partition_point(|kept| kept.latency >= slow.latency), slow);
        self.slowest.truncate(SLOWEST);
        self.slow_enough =
            self.slowest.get(SLOWEST - 1).map_or(Duration::ZERO, |fastest| fastest.latency);
    }
}
