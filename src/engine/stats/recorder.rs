//! One worker's sheets: one for each tick, handed over once every request due in it has ended.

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
    open: VecDeque<Open>,
    current: Tick,
    /// The end of `current`, or never once the last tick has been closed.
    turns_at: Duration,
    collector: UnboundedSender<(Tick, TickStats)>,
}

struct Open {
    tick: Tick,
    stats: TickStats,
    under_way: u64,
    saturated: bool,
}

impl Recorder {
    pub fn new(ticks: Ticks, rules: Rules, collector: UnboundedSender<(Tick, TickStats)>) -> Self {
        let current = ticks.first();
        let mut recorder =
            Self { ticks, rules, open: VecDeque::new(), current, turns_at: current.end, collector };
        recorder.open_tick(current);
        recorder
    }

    /// When [`Self::turn`] is next called for.
    #[inline]
    pub fn turns_at(&self) -> Duration {
        self.turns_at
    }

    /// Moves on to the next tick. `close` adds what is counted by the clock and not by request to
    /// the old one, and says whether the worker had no time to spare in it.
    pub fn turn(&mut self, close: impl FnOnce(Tick, &mut TickStats) -> bool) {
        self.close_tick(close);
        match self.ticks.after(self.current) {
            Some(next) => self.open_tick(next),
            None => self.turns_at = Duration::MAX,
        }
        while self.open.len() > 1
            && let Some(open) = self.open.pop_front_if(|open| open.under_way == 0)
        {
            self.hand_over(open);
        }
    }

    /// Hands over every sheet. Requests that are still under way are not counted. Returns what was
    /// counted by the clock after the last tick, as the backlog drained: it belongs in the totals,
    /// but in a rate it would be a spike that never was.
    pub fn finish(&mut self, close: impl FnOnce(Tick, &mut TickStats) -> bool) -> TickStats {
        let mut after_last_tick = TickStats::default();
        close(self.current, &mut after_last_tick);
        while let Some(open) = self.open.pop_front() {
            self.hand_over(open);
        }
        after_last_tick
    }

    /// Notes a request that is due in the current tick, and returns that tick's number.
    #[inline]
    pub fn begin(&mut self) -> usize {
        self.open.back_mut().expect(OPEN).under_way += 1;
        self.current.number
    }

    #[inline(always)]
    pub fn end(&mut self, tick: usize, completed: &Completed<'_>) {
        let index = tick - self.open[0].tick.number;
        let open = &mut self.open[index];
        open.under_way -= 1;
        self.rules.count(&mut open.stats, completed);
    }

    pub fn unsent(&mut self, request: &Request, requests: u64, lag: Duration) {
        let open = self.open.back_mut().expect(OPEN);
        self.rules.count_unsent(&mut open.stats, request, requests, lag);
    }

    fn open_tick(&mut self, tick: Tick) {
        self.current = tick;
        self.turns_at = tick.end;
        self.open.push_back(Open {
            tick,
            stats: self.rules.blank_tick_stats(),
            under_way: 0,
            saturated: false,
        });
    }

    fn close_tick(&mut self, close: impl FnOnce(Tick, &mut TickStats) -> bool) {
        let open = self.open.back_mut().expect(OPEN);
        open.saturated = close(open.tick, &mut open.stats);
    }

    fn hand_over(&self, Open { tick, mut stats, saturated, .. }: Open) {
        if saturated {
            blame_generator(&mut stats);
        }
        // The collector has gone only if the trial is being abandoned.
        let _ = self.collector.send((tick, stats));
    }
}
