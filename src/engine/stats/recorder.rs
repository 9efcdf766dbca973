//! One worker's statistics. A tick goes to the collector once every request due in it has ended.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;

use super::rules::blame_generator;
use super::{Completed, Rules, Tick, TickStats, Ticks};
use crate::workload::Request;

const OPEN: &str = "the current tick is open";

pub struct Recorder {
    ticks: Ticks,
    rules: Rules,
    /// The last is the tick that requests are being picked up in.
    open: VecDeque<OpenTick>,
    current: Tick,
    /// The end of `current`, or never once the last tick has been closed.
    tick_end: Duration,
    collector: UnboundedSender<(Tick, TickStats)>,
}

struct OpenTick {
    tick: Tick,
    stats: TickStats,
    in_flight: u64,
    saturated: bool,
}

impl Recorder {
    pub fn new(ticks: Ticks, rules: Rules, collector: UnboundedSender<(Tick, TickStats)>) -> Self {
        let current = ticks.first();
        let mut recorder =
            Self { ticks, rules, open: VecDeque::new(), current, tick_end: current.end, collector };
        recorder.open_tick(current);
        recorder
    }

    /// When to call [`Self::advance`] next.
    #[inline]
    pub fn tick_end(&self) -> Duration {
        self.tick_end
    }

    /// Moves on to the next tick. `close` adds the per-tick counters, such as traffic, to the old
    /// one, and returns whether the worker was saturated during it.
    pub fn advance(&mut self, close: impl FnOnce(Tick, &mut TickStats) -> bool) {
        let open = self.open.back_mut().expect(OPEN);
        open.saturated = close(open.tick, &mut open.stats);
        match self.ticks.after(self.current) {
            Some(next) => self.open_tick(next),
            None => self.tick_end = Duration::MAX,
        }
        while self.open.len() > 1
            && let Some(open) = self.open.pop_front_if(|open| open.in_flight == 0)
        {
            self.send(open);
        }
    }

    /// Sends every open tick, leaving out requests still in flight. Returns the per-tick counters
    /// from after the last tick, while the backlog drained: they belong in the totals, but would
    /// show as a false spike in a rate.
    pub fn finish(&mut self, close: impl FnOnce(Tick, &mut TickStats) -> bool) -> TickStats {
        let mut after_last_tick = TickStats::default();
        close(self.current, &mut after_last_tick);
        while let Some(open) = self.open.pop_front() {
            self.send(open);
        }
        after_last_tick
    }

    /// Notes a request that is due in the current tick, and returns that tick's number.
    #[inline]
    pub fn begin(&mut self) -> usize {
        self.open.back_mut().expect(OPEN).in_flight += 1;
        self.current.number
    }

    #[inline(always)]
    pub fn end(&mut self, tick: usize, completed: &Completed<'_>) {
        self.rules.count(&mut finish_in(&mut self.open, tick).stats, completed);
    }

    /// Ends a request without counting it.
    pub fn leave_out(&mut self, tick: usize) {
        finish_in(&mut self.open, tick);
    }

    pub fn unsent(&mut self, request: &Request, requests: u64, lag: Duration) {
        let open = self.open.back_mut().expect(OPEN);
        self.rules.count_unsent(&mut open.stats, request, requests, lag);
    }

    fn open_tick(&mut self, tick: Tick) {
        self.current = tick;
        self.tick_end = tick.end;
        self.open.push_back(OpenTick {
            tick,
            stats: self.rules.empty_tick_stats(),
            in_flight: 0,
            saturated: false,
        });
    }

    fn send(&self, OpenTick { tick, mut stats, saturated, .. }: OpenTick) {
        if saturated {
            blame_generator(&mut stats);
        }
        // The collector has gone only if the trial is being abandoned.
        let _ = self.collector.send((tick, stats));
    }
}

/// The tick of this number, with one request fewer in flight.
#[inline(always)]
fn finish_in(open: &mut VecDeque<OpenTick>, tick: usize) -> &mut OpenTick {
    let index = tick - open[0].tick.number;
    open[index].in_flight -= 1;
    &mut open[index]
}
