//! How long service took to recover from a fault: until the goal held again, and went on holding.

use super::{Fault, Interval, Slo, Stats, Trial, Verdict};
use crate::scenario;

/// Service has recovered once it has been healthy for this long.
const SUSTAINED_S: f64 = 0.5;
/// It must also have served so many requests that, at the rate of the trouble, this many would
/// have gone wrong. The chance that none does is 1 in 8,000.
const EXPECTED_OFFENDERS: f64 = 9.0;
/// With no latency goal, the p95 must be within `SLOW_MS`, or `SLOWDOWN` times the baseline.
const SLOW_MS: f64 = 50.0;
const SLOWDOWN: f64 = 10.0;
/// With no goal, a limiter may shed this many times what it shed before the first fault.
const MORE_SHED: f64 = 1.1;

/// For each fault, from its start until service was healthy for good; `None` if it never was.
pub(super) fn times(trial: &Trial) -> Vec<Option<f64>> {
    if trial.faults.is_empty() {
        return Vec::new();
    }
    let health = Health::new(trial);
    // Writes that were lost stay lost, so service cannot be said to have stayed healthy.
    let did_damage = trial.breaches.iter().any(|breach| breach.phase.is_none());
    let time = |fault| health.recovery(fault).filter(|&seconds| seconds > 0.0 || !did_damage);
    trial.faults.iter().map(time).collect()
}

struct Health<'a> {
    trial: &'a Trial,
    goal: Slo,
    /// For each interval.
    is_bad: Vec<bool>,
}

impl<'a> Health<'a> {
    fn new(trial: &'a Trial) -> Self {
        let goal = goal(trial);
        let is_bad = |interval: &Interval| {
            // A closed loop that sends nothing is waiting for answers.
            let stalled = interval.stats.offered == 0 && trial.phases[interval.phase].closed_loop;
            stalled || goal.verdict(interval.judged()) == Verdict::Fail
        };
        Self { trial, is_bad: trial.intervals.iter().map(is_bad).collect(), goal }
    }

    fn recovery(&self, fault: &Fault) -> Option<f64> {
        let intervals = &self.trial.intervals;
        let index_at = |time: f64| intervals.partition_point(|interval| interval.end_s() <= time);
        let first = index_at(fault.start_s);
        // If service has recovered when a later fault starts, what follows counts against that one.
        let over = fault.end_s.unwrap_or(fault.start_s);
        let later = self.trial.faults.iter().filter(|later| later.start_s > over);
        // So do the requests that were under way as it began.
        let begins_at = |later: &Fault| {
            let index = index_at(later.start_s);
            let previous = intervals[..index].last().filter(|_| index > first + 1);
            index - usize::from(previous.is_some_and(|it| it.last_answer_s() > later.start_s))
        };
        let mut ends = later.map(begins_at).chain([intervals.len()]);

        let mut trouble: Option<(usize, usize)> = None;
        let mut watched = first;
        ends.find_map(|end| {
            for index in (watched..end).filter(|&index| self.is_bad[index]) {
                let since = trouble.map_or(fault.start_s, |(_, last)| intervals[last].end_s());
                if intervals[index].start_s < since + SUSTAINED_S || self.is_relapse(index) {
                    trouble = Some((trouble.map_or(index, |(began, _)| began), index));
                }
            }
            watched = watched.max(end);
            let Some((began, last)) = trouble else {
                return (end > first || end == intervals.len()).then_some(0.0);
            };
            self.is_over(&intervals[began..=last], &intervals[last + 1..watched])
                .then(|| intervals[last].end_s() - fault.start_s)
        })
    }

    /// One interval holds few requests. After a healthy stretch, a bad one counts only if the
    /// second around it misses the goal too.
    fn is_relapse(&self, index: usize) -> bool {
        let bad = &self.trial.intervals[index];
        let near = |other: &&Interval| (other.start_s - bad.start_s).abs() < SUSTAINED_S;
        let mut around = Stats::default();
        self.trial.intervals.iter().filter(near).for_each(|other| around.add(other.judged()));
        bad.stats.offered == 0 || self.goal.verdict(&around) == Verdict::Fail
    }

    /// Whether `calm` is too long to be a chance gap in the `trouble` before it.
    fn is_over(&self, trouble: &[Interval], calm: &[Interval]) -> bool {
        let offered = |intervals: &[Interval]| -> f64 {
            intervals.iter().map(|interval| interval.judged().offered as f64).sum()
        };
        let offenders = |interval: &Interval| {
            let stats = interval.judged();
            let counts = self.goal.missed(stats).map(|(it, _)| self.goal.offenders(it, stats));
            counts.max().unwrap_or(0) as f64
        };
        let seconds: f64 = calm.iter().map(|interval| interval.duration_s).sum();
        seconds > SUSTAINED_S - 1e-6
            && offered(calm) * trouble.iter().map(offenders).sum::<f64>()
                >= EXPECTED_OFFENDERS * offered(trouble)
    }
}

/// The trial's goal, with a default for what it leaves open.
fn goal(trial: &Trial) -> Slo {
    let mut goal = trial.goal.clone().unwrap_or_else(|| {
        let mut goal = Slo::from(&scenario::Slo::default());
        let shed = MORE_SHED * baseline(trial, |stats| stats.share(stats.shed));
        goal.success = goal.success.map(|least| least - shed);
        goal
    });
    if goal.slowest_ms().is_none() {
        goal.p95_ms = Some(SLOW_MS.max(SLOWDOWN * baseline(trial, |stats| stats.latency_ms.p95)));
    }
    goal
}

/// The most that a figure reached in the second before any fault.
fn baseline(trial: &Trial, figure: fn(&Stats) -> Option<f64>) -> f64 {
    let first = trial.faults.iter().map(|fault| fault.start_s).fold(f64::INFINITY, f64::min);
    (trial.intervals.iter())
        .filter(|interval| (first - 1.0..=first).contains(&interval.end_s()))
        .filter_map(|interval| figure(interval.judged()))
        .fold(0.0, f64::max)
}
