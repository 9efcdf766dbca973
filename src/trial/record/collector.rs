//! Adds the workers' sheets up into a trial's intervals, phases and totals.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Grid, Sheet, Tally, Tick};
use crate::results::{self, Group, Interval, Trial};
use crate::scenario::{Pace, Scenario};

/// Longer trials get longer intervals, so that the result does not grow with them.
const MOST_INTERVALS: u32 = 600;

pub struct Collector<'a> {
    scenario: &'a Scenario,
    workers: usize,
    interval_length: Duration,
    /// Ticks that some workers have yet to hand over, with how many have.
    partial: BTreeMap<usize, (Tick, Sheet, usize)>,
    interval: Option<Stretch>,
    phase: Option<Stretch>,
    /// Without warm-ups.
    total: Sheet,
    trial: Trial,
}

/// Neighbouring ticks of one phase.
struct Stretch {
    phase: usize,
    start: Duration,
    length: Duration,
    sheet: Sheet,
}

impl Stretch {
    fn extend(stretch: &mut Option<Self>, tick: Tick, sheet: &Sheet) {
        let begin = || Self {
            phase: tick.phase,
            start: tick.start,
            length: Duration::ZERO,
            sheet: Sheet::default(),
        };
        let stretch = stretch.get_or_insert_with(begin);
        stretch.length = tick.end - stretch.start;
        stretch.sheet.add(sheet);
    }
}

impl<'a> Collector<'a> {
    pub fn new(scenario: &'a Scenario, workers: usize) -> Self {
        Self {
            scenario,
            workers,
            interval_length: Grid::new(&scenario.phases).interval(MOST_INTERVALS),
            partial: BTreeMap::new(),
            interval: None,
            phase: None,
            total: Sheet::new(scenario.keys.len()),
            trial: Trial::default(),
        }
    }

    /// Takes one worker's sheet. If it was the last for its tick, returns the sum of them all.
    pub fn take(&mut self, tick: Tick, mut sheet: Sheet) -> Option<Sheet> {
        let mut workers = 1;
        if let Some((_, others, count)) = self.partial.remove(&tick.number) {
            sheet.add(&others);
            workers += count;
        }
        if workers < self.workers {
            self.partial.insert(tick.number, (tick, sheet, workers));
            return None;
        }
        self.file(tick, &sheet);
        Some(sheet)
    }

    /// The trial's counts, and its total sheet.
    pub fn finish<'s>(mut self, aftermath: impl Iterator<Item = &'s Sheet>) -> (Trial, Sheet) {
        for (tick, sheet, _) in std::mem::take(&mut self.partial).into_values() {
            self.file(tick, &sheet);
        }
        self.seal(|_| true, |_| true);
        if self.trial.phases.last().is_some_and(|phase| !phase.warmup) {
            aftermath.for_each(|sheet| self.total.add(sheet));
        }
        let Self { mut trial, total, scenario, .. } = self;
        (trial.total, trial.hot, trial.bystanders) =
            (total.total().seal(), total.of(true).seal(), total.of(false).seal());
        let group = |(index, tallies): (usize, &[Tally; 2])| Group {
            name: scenario.keys[index].name.clone(),
            stats: Tally::sum(tallies).seal(),
            origin_queries: total.origin.queries.get(index).copied().unwrap_or(0),
        };
        trial.groups = total.tallies.iter().enumerate().map(group).collect();
        trial.generator.lag_ms = total.lag.seal();
        trial.errors = total.errors.iter().map(|(&error, &count)| (error.into(), count)).collect();
        trial.costs = total.costs.clone();
        (trial, total)
    }

    fn file(&mut self, tick: Tick, sheet: &Sheet) {
        let full = self.interval_length;
        self.seal(
            |interval| interval.phase != tick.phase || interval.length >= full,
            |phase| phase.phase != tick.phase,
        );
        Stretch::extend(&mut self.interval, tick, sheet);
        Stretch::extend(&mut self.phase, tick, sheet);
    }

    fn seal(
        &mut self,
        interval_is_over: impl Fn(&mut Stretch) -> bool,
        phase_is_over: impl Fn(&mut Stretch) -> bool,
    ) {
        if let Some(Stretch { phase, start, length, sheet }) =
            self.interval.take_if(interval_is_over)
        {
            let by_group = |count: fn(&Tally) -> u64| {
                sheet.tallies.iter().map(|group| group.iter().map(count).sum()).collect()
            };
            self.trial.intervals.push(Interval {
                start_s: start.as_secs_f64(),
                duration_s: length.as_secs_f64(),
                phase,
                stats: sheet.total().seal(),
                demand: sheet.demand(),
                group_offered: by_group(|tally| tally.counts.offered),
                group_ok: by_group(|tally| tally.counts.ok),
                origin_queries: sheet.origin.queries.iter().sum(),
                origin_in_use: sheet.origin.peak_in_use,
            });
        }
        if let Some(Stretch { phase, start, length, sheet }) = self.phase.take_if(phase_is_over) {
            let settings = &self.scenario.phases[phase];
            self.trial.phases.push(results::Phase {
                name: settings.name.clone(),
                start_s: start.as_secs_f64(),
                duration_s: length.as_secs_f64(),
                warmup: settings.warmup,
                closed_loop: settings.rate == Pace::Max,
                hot_keys: settings.hot.iter().map(|hot| hot.key.clone()).collect(),
                stats: sheet.total().seal(),
                hot: sheet.of(true).seal(),
                bystanders: sheet.of(false).seal(),
                demand: sheet.demand(),
            });
            if !settings.warmup {
                self.total.add(&sheet);
            }
        }
    }
}
