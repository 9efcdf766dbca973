//! How one request is counted.

use std::time::Duration;

use super::{StatsAccumulator, TickStats};
use crate::app::{Found, Outcome, RequestError, Served, Source, Timings};
use crate::base::runtime::Spent;
use crate::client::Failure;
use crate::engine::ledger::{Check, Wrong};
use crate::results::Slo;
use crate::scenario::{Kind, Scenario};
use crate::workload::Request;
use crate::workload::keyspace::{Id, Key, Keyspace};

/// A request that has ended.
#[derive(Clone, Copy, Debug)]
pub struct Completed<'a> {
    pub request: &'a Request,
    pub outcome: Outcome,
    pub timings: &'a Timings,
    /// From due to picked up.
    pub lag: Duration,
    /// From due to ended.
    pub latency: Duration,
    pub check: Check,
}

#[derive(Clone, Debug)]
pub struct Rules {
    /// The goal's loosest latency bound.
    too_slow: Duration,
    /// A lag that would make a request miss the goal whatever Redis did.
    fatal_lag: Duration,
    /// By group: whether staleness cannot be known.
    staleness_unknown: Vec<bool>,
    /// By hot key: whether its reads, and its writes, count towards the commands that each takes.
    costed: Vec<[bool; 2]>,
}

impl Rules {
    pub fn new(scenario: &Scenario, keyspace: &Keyspace, sliced: bool) -> Self {
        let slowest_ms = scenario.slo.as_ref().and_then(|slo| Slo::from(slo).slowest_ms());
        let too_slow = slowest_ms.map_or(Duration::MAX, |ms| Duration::from_secs_f64(ms / 1e3));
        let staleness_unknown =
            scenario.keys.iter().map(|group| !scenario.knows_staleness(group, sliced)).collect();
        Self {
            too_slow,
            fatal_lag: too_slow.min(scenario.apps.pool_timeout.0.max(scenario.apps.timeout.0)),
            staleness_unknown,
            costed: widest(keyspace),
        }
    }

    pub fn empty_tick_stats(&self) -> TickStats {
        let mut stats = TickStats::new(self.staleness_unknown.len());
        for (group, &unknown) in stats.accumulators.iter_mut().zip(&self.staleness_unknown) {
            group.iter_mut().for_each(|accumulator| accumulator.staleness_unknown = unknown);
        }
        stats
    }

    #[inline(always)]
    pub fn count(&self, stats: &mut TickStats, completed: &Completed<'_>) {
        let &Completed { request, outcome, lag, latency, check, .. } = completed;
        if !request.closed_loop {
            stats.lag.record(lag, 1);
        }
        count_costs(stats, completed);
        self.count_commands(stats, completed);
        let accumulator = accumulator_of(stats, request);
        let counts = &mut accumulator.counts;
        counts.offered += 1;
        match outcome {
            Ok(served) => {
                counts.ok += u64::from(check.wrong.is_none());
                counts.reads_after_write += u64::from(check.follows_write);
                if let Served::Read(Found { source, version }) = served {
                    match (source, version) {
                        (Source::Miss, _) => counts.misses += 1,
                        (Source::Service, Some(_)) => counts.with_value += 1,
                        (Source::Service, None) => counts.without_value += 1,
                        _ => {}
                    }
                }
            }
            Err(RequestError::Shed) => {
                counts.shed += 1;
                counts.missed_goal += 1;
                return;
            }
            Err(RequestError::ConnectionLost | RequestError::Failed(_)) => counts.failed += 1,
            Err(
                timeout @ (RequestError::ThreadTimeout
                | RequestError::PoolTimeout
                | RequestError::ConnectTimeout
                | RequestError::Timeout),
            ) => {
                counts.timed_out += 1;
                counts.thread_timeouts += u64::from(timeout == RequestError::ThreadTimeout);
                counts.pool_timeouts += u64::from(timeout == RequestError::PoolTimeout);
            }
        }
        if let Some(wrong) = check.wrong {
            counts.failed += 1;
            counts.lost += u64::from(wrong == Wrong::KeyLost);
            counts.missed_goal += 1;
        } else if outcome.is_err() || latency > self.too_slow {
            counts.missed_goal += 1;
            counts.lagged += u64::from(
                lag > self.fatal_lag || (outcome.is_ok() && latency - lag <= self.too_slow),
            );
        }
        accumulator.latency.record(latency, 1);
        if let Some(age) = check.stale {
            accumulator.stale_age.record(age, 1);
        }
    }

    /// Counts `requests` that the generator reached too late to send.
    pub fn count_unsent(
        &self,
        stats: &mut TickStats,
        request: &Request,
        requests: u64,
        lag: Duration,
    ) {
        stats.lag.record(lag, requests);
        let StatsAccumulator { counts, latency, .. } = accumulator_of(stats, request);
        latency.record(lag, requests);
        for count in [
            &mut counts.offered,
            &mut counts.timed_out,
            &mut counts.unsent,
            &mut counts.missed_goal,
            &mut counts.lagged,
        ] {
            *count += requests;
        }
    }

    /// A request that ended with no answer stopped part of the way, and would lower the mean.
    #[inline(always)]
    fn count_commands(&self, stats: &mut TickStats, completed: &Completed<'_>) {
        let &Completed { request, outcome, timings, .. } = completed;
        if let Id::Hot(index) = request.key.id()
            && outcome.is_ok()
            && self.costed[index][usize::from(request.write)]
        {
            let costs = &mut stats.costs;
            let (requests, commands) = if request.write {
                (&mut costs.hot_writes, &mut costs.hot_write_commands)
            } else {
                (&mut costs.hot_reads, &mut costs.hot_read_commands)
            };
            *requests += 1;
            *commands += u64::from(timings.commands);
        }
    }
}

/// For each hot key, whether no other has more pieces to read, and to write. A mean over all hot
/// keys would hide the writes of a key with many copies among those of a busy counter.
fn widest(keyspace: &Keyspace) -> Vec<[bool; 2]> {
    let pieces = |key: Key| {
        let layout = keyspace.layout(key);
        match keyspace.group(key).kind {
            Kind::String | Kind::Custom => [layout.parts_read, layout.pieces()],
            Kind::Counter | Kind::Stock => [layout.parts_read, 1],
        }
    };
    let most = [0, 1].map(|way| keyspace.hot_keys().map(|key| pieces(key)[way]).max());
    keyspace.hot_keys().map(|key| [0, 1].map(|way| Some(pieces(key)[way]) == most[way])).collect()
}

/// Counts a tick's missed goals as the generator's fault, because its worker was saturated. The
/// worker may have picked requests up on time and still been too busy to send them or read replies.
pub fn blame_generator(stats: &mut TickStats) {
    for StatsAccumulator { counts, .. } in stats.accumulators.iter_mut().flatten() {
        counts.lagged = counts.lagged.max(counts.missed_goal - counts.shed - counts.failed);
    }
}

#[inline]
fn accumulator_of<'a>(stats: &'a mut TickStats, request: &Request) -> &'a mut StatsAccumulator {
    &mut stats.accumulators[request.key.group()][usize::from(request.key.is_hot())]
}

#[inline(always)]
fn count_costs(
    stats: &mut TickStats,
    &Completed { request, outcome, timings, check, .. }: &Completed<'_>,
) {
    let costs = &mut stats.costs;
    let at_edge = matches!(outcome, Ok(Served::Read(found)) if found.source == Source::Edge);
    costs.reads += u64::from(!request.write && !at_edge);
    match outcome {
        Ok(Served::Read(found)) => match found.source {
            Source::Edge => costs.edge_hits += 1,
            Source::L1 => costs.l1_hits += 1,
            Source::Filter => costs.filtered += 1,
            Source::Redis | Source::Service | Source::Miss => {}
        },
        Err(RequestError::ConnectionLost) => {
            *stats.errors.entry(Failure::ConnectionLost.as_str()).or_default() += 1
        }
        Err(RequestError::Failed(error)) => *stats.errors.entry(error).or_default() += 1,
        _ => {}
    }
    if let Some(wrong) = check.wrong {
        *stats.errors.entry(wrong.as_str()).or_default() += 1;
    }
    costs.retries += u64::from(timings.retries);
    if timings.limiter.max(timings.lock) > Spent::ZERO {
        costs.waits += 1;
        costs.waited_s += (timings.limiter.get() + timings.lock.get()).as_secs_f64();
    }
}
