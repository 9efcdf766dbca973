//! How one request is counted.

use std::time::Duration;

use super::{Sheet, Tally};
use crate::app::{Journey, Outcome, Served, Source, Unserved};
use crate::os::clock::Spent;
use crate::scenario::{Kind, Scenario};
use crate::workload::Request;

/// A request that has ended.
#[derive(Clone, Copy, Debug)]
pub struct Ended<'a> {
    pub request: &'a Request,
    pub outcome: Outcome,
    pub journey: &'a Journey,
    /// From due to picked up.
    pub lag: Duration,
    /// From due to ended.
    pub latency: Duration,
    /// The age of a stale answer.
    pub stale: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Rules {
    /// The goal's loosest latency bound.
    too_slow: Duration,
    /// A lag that would make a request miss the goal whatever Redis did.
    fatal_lag: Duration,
    /// By group: whether staleness cannot be known.
    unaged: Vec<bool>,
}

impl Rules {
    pub fn new(scenario: &Scenario, sliced: bool) -> Self {
        let bounds = scenario.slo.iter().flat_map(|slo| [slo.p50, slo.p99, slo.p999]).flatten();
        let too_slow = bounds.max().unwrap_or(Duration::MAX);
        let blind = sliced || scenario.redis.read_only;
        let unaged =
            scenario.keys.iter().map(|group| blind || group.kind == Kind::Custom).collect();
        Self {
            too_slow,
            fatal_lag: too_slow.min(scenario.apps.pool_timeout.max(scenario.apps.timeout)),
            unaged,
        }
    }

    pub fn blank_sheet(&self) -> Sheet {
        let mut sheet = Sheet::new(self.unaged.len());
        for (group, &unaged) in sheet.tallies.iter_mut().zip(&self.unaged) {
            group.iter_mut().for_each(|tally| tally.unaged = unaged);
        }
        sheet
    }

    #[inline(always)]
    pub fn count(&self, sheet: &mut Sheet, ended: &Ended<'_>) {
        let &Ended { request, outcome, lag, latency, stale, .. } = ended;
        if !request.closed_loop {
            sheet.lag.record(lag, 1);
        }
        count_costs(sheet, ended);
        let tally = tally_of(sheet, request);
        let counts = &mut tally.counts;
        counts.offered += 1;
        match outcome {
            Ok(served) => {
                counts.ok += 1;
                counts.misses += u64::from(
                    matches!(served, Served::Read(found) if found.source == Source::Miss),
                );
            }
            Err(Unserved::Shed) => {
                counts.shed += 1;
                counts.missed_goal += 1;
                return;
            }
            Err(Unserved::Failed(_)) => counts.failed += 1,
            Err(timeout @ (Unserved::PoolTimeout | Unserved::Timeout)) => {
                counts.timed_out += 1;
                counts.pool_timeouts += u64::from(timeout == Unserved::PoolTimeout);
            }
        }
        if outcome.is_err() || latency > self.too_slow {
            counts.missed_goal += 1;
            counts.lagged += u64::from(
                lag > self.fatal_lag || (outcome.is_ok() && latency - lag <= self.too_slow),
            );
        }
        tally.latency.record(latency, 1);
        if let Some(age) = stale {
            tally.stale_age.record(age, 1);
        }
    }

    /// Counts `requests` that the generator reached too late to send.
    pub fn count_unsent(&self, sheet: &mut Sheet, request: &Request, requests: u64, lag: Duration) {
        sheet.lag.record(lag, requests);
        let Tally { counts, latency, .. } = tally_of(sheet, request);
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
}

/// Lays a tick's misses on the generator, which had no CPU to spare in it. It may have picked its
/// requests up on time and still have been too busy to write and read them.
pub fn blame_generator(sheet: &mut Sheet) {
    for Tally { counts, .. } in sheet.tallies.iter_mut().flatten() {
        counts.lagged = counts.lagged.max(counts.missed_goal - counts.shed - counts.failed);
    }
}

#[inline]
fn tally_of<'a>(sheet: &'a mut Sheet, request: &Request) -> &'a mut Tally {
    &mut sheet.tallies[request.key.group()][usize::from(request.key.is_hot())]
}

#[inline(always)]
fn count_costs(sheet: &mut Sheet, &Ended { request, outcome, journey, .. }: &Ended<'_>) {
    let costs = &mut sheet.costs;
    match outcome {
        Ok(Served::Read(found)) => match found.source {
            Source::Edge => costs.edge_hits += 1,
            Source::L1 => costs.l1_hits += 1,
            Source::Filter => costs.filtered += 1,
            Source::Redis | Source::Miss => {}
        },
        Err(Unserved::Failed(error)) => *sheet.errors.entry(error).or_default() += 1,
        _ => {}
    }
    if request.key.is_hot() && journey.commands > 0 {
        let (requests, commands) = match request.write {
            true => (&mut costs.hot_writes, &mut costs.hot_write_commands),
            false => (&mut costs.hot_reads, &mut costs.hot_read_commands),
        };
        *requests += 1;
        *commands += u64::from(journey.commands);
    }
    costs.retries += u64::from(journey.retries);
    if journey.limiter.max(journey.lock) > Spent::ZERO {
        costs.waits += 1;
        costs.waited_s += (journey.limiter.get() + journey.lock.get()).as_secs_f64();
    }
}
