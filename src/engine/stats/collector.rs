//! Adds the workers' tick statistics up into a trial's intervals, phases and totals.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{StatsAccumulator, Tick, TickStats, Ticks};
use crate::results::{self, Interval};
use crate::scenario::{Audience, Pace, Scenario};

/// Longer trials get longer intervals, so that the result does not grow with them.
const MAX_INTERVALS: u32 = 600;

pub struct Collector<'a> {
    scenario: &'a Scenario,
    workers: usize,
    interval_length: Duration,
    /// Ticks that not every worker has sent yet: the sum so far, and how many workers are in it.
    partial: BTreeMap<usize, (Tick, TickStats, usize)>,
    interval: Option<Span>,
    phase: Option<Span>,
    collected: Collected,
}

pub struct Collected {
    pub intervals: Vec<Interval>,
    pub phases: Vec<results::Phase>,
    /// Without warm-ups.
    pub total: TickStats,
}

/// Consecutive ticks of one phase.
struct Span {
    phase: usize,
    start: Duration,
    length: Duration,
    stats: TickStats,
}

impl Span {
    fn extend(span: &mut Option<Self>, tick: Tick, stats: &TickStats) {
        let begin = || Self {
            phase: tick.phase,
            start: tick.start,
            length: Duration::ZERO,
            stats: TickStats::default(),
        };
        let span = span.get_or_insert_with(begin);
        span.length = tick.end - span.start;
        span.stats.add(stats);
    }
}

impl<'a> Collector<'a> {
    pub fn new(scenario: &'a Scenario, workers: usize) -> Self {
        Self {
            scenario,
            workers,
            interval_length: Ticks::new(&scenario.phases).interval(MAX_INTERVALS),
            partial: BTreeMap::new(),
            interval: None,
            phase: None,
            collected: Collected {
                intervals: Vec::new(),
                phases: Vec::new(),
                total: TickStats::new(scenario.keys.len()),
            },
        }
    }

    /// Takes one worker's statistics for a tick. Returns their sum once every worker has sent them.
    pub fn take(&mut self, tick: Tick, mut stats: TickStats) -> Option<TickStats> {
        let mut workers = 1;
        if let Some((_, others, count)) = self.partial.remove(&tick.number) {
            stats.add(&others);
            workers += count;
        }
        if workers < self.workers {
            self.partial.insert(tick.number, (tick, stats, workers));
            return None;
        }
        self.add_tick(tick, &stats);
        Some(stats)
    }

    pub fn finish(mut self, after_last_tick: &TickStats) -> Collected {
        for (tick, stats, _) in std::mem::take(&mut self.partial).into_values() {
            self.add_tick(tick, &stats);
        }
        self.close(|_| true, |_| true);
        if self.collected.phases.last().is_some_and(|phase| !phase.warmup) {
            self.collected.total.add(after_last_tick);
        }
        self.collected
    }

    fn add_tick(&mut self, tick: Tick, stats: &TickStats) {
        let full = self.interval_length;
        self.close(
            |interval| interval.phase != tick.phase || interval.length >= full,
            |phase| phase.phase != tick.phase,
        );
        Span::extend(&mut self.interval, tick, stats);
        Span::extend(&mut self.phase, tick, stats);
    }

    fn close(
        &mut self,
        interval_is_over: impl Fn(&mut Span) -> bool,
        phase_is_over: impl Fn(&mut Span) -> bool,
    ) {
        if let Some(Span { phase, start, length, stats }) = self.interval.take_if(interval_is_over)
        {
            let by_group = |count: fn(&StatsAccumulator) -> u64| {
                stats.accumulators.iter().map(|group| group.iter().map(count).sum()).collect()
            };
            self.collected.intervals.push(Interval {
                start_s: start.as_secs_f64(),
                duration_s: length.as_secs_f64(),
                phase,
                stats: stats.total().finish(),
                audience: match self.scenario.slo.as_ref().map(|slo| slo.of) {
                    None | Some(Audience::All) => None,
                    Some(audience) => Some(stats.of(audience == Audience::Hot).finish()),
                },
                demand: stats.by_node(|traffic| traffic.demand),
                commands: stats.by_node(|traffic| traffic.commands),
                bytes: stats.by_node(|traffic| traffic.bytes),
                connections: stats.by_node(|traffic| traffic.connections),
                group_offered: by_group(|accumulator| accumulator.counts.offered),
                group_ok: by_group(|accumulator| accumulator.counts.ok),
                origin_queries: stats.origin.queries.iter().sum(),
                origin_in_use: stats.origin.peak_in_use,
            });
        }
        if let Some(Span { phase, start, length, stats }) = self.phase.take_if(phase_is_over) {
            let settings = &self.scenario.phases[phase];
            self.collected.phases.push(results::Phase {
                name: settings.name.clone(),
                start_s: start.as_secs_f64(),
                duration_s: length.as_secs_f64(),
                warmup: settings.warmup,
                closed_loop: settings.rate == Pace::Max,
                hot_keys: settings.hot.iter().map(|hot| hot.key.clone()).collect(),
                stats: stats.total().finish(),
                hot: stats.of(true).finish(),
                bystanders: stats.of(false).finish(),
                demand: stats.by_node(|traffic| traffic.demand),
                bottlenecks: None,
            });
            if !settings.warmup {
                self.collected.total.add(&stats);
            }
        }
    }
}
