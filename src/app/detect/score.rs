//! Scores the keys that a detector flagged against the ground truth, which the generator knows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::detector::{Detector, hits_in};
use super::{Change, MOST_HOT};
use crate::capture::probe::Cost;
use crate::results::{Detection, Interval, Onset};
use crate::scenario::{Scenario, Threshold};
use crate::workload::Workload;
use crate::workload::keyspace::{Key, Keyspace};

/// The truth covers this many of the busiest keys: more than any detector can hold.
const CANDIDATES: usize = 4 * MOST_HOT;
/// Where each app decides alone, a key is found once this share of them flag it.
const FOUND: f64 = 0.5;

/// Seconds from the start of the trial.
type Span = Range<f64>;
/// When each key was hot.
type HotTimes = BTreeMap<Key, Vec<Span>>;
/// When each key was flagged as hot, and by what share of the apps.
type FlaggedTimes = BTreeMap<Key, Vec<(Span, f64)>>;

/// The ground truth of a trial.
pub struct Truth<'a> {
    pub scenario: &'a Scenario,
    pub keyspace: &'a Keyspace,
    pub workload: &'a Workload,
    pub intervals: &'a [Interval],
    /// How many of the apps this process ran.
    pub apps: usize,
}

/// `cost` is what the detector asked of the nodes.
pub fn score(detector: &Detector, trial: &Truth<'_>, cost: Cost) -> Detection {
    let Truth { scenario, keyspace, intervals, apps, .. } = *trial;
    let mut measured = Vec::new();
    let mut truth = HotTimes::new();
    for steps in intervals.chunk_by(|a, b| a.phase == b.phase) {
        if scenario.phases[steps[0].phase].warmup {
            continue;
        }
        steps.iter().for_each(|step| extend(&mut measured, span_of(step)));
        let mut hot = |key, step: &Interval| extend(truth.entry(key).or_default(), span_of(step));
        match detector.settings.threshold() {
            Some(threshold) => above(threshold, steps, trial, detector, &mut hot),
            None => named(steps, trial, &mut hot),
        }
    }
    let flagged_times =
        flagged_times(&detector.changes(keyspace), if detector.is_per_app() { apps } else { 1 });
    let (mut precision, recall) = accuracy(&truth, &flagged_times, &measured);
    if detector.settings.threshold().is_none() {
        // `known` is told its keys, so flagging one outside its phases is no false alarm.
        precision = precision.map(|_| 1.0);
    }

    let mut onsets = Vec::new();
    for (key, spans) in truth.iter().filter(|(key, _)| key.is_hot()) {
        let held = flagged_times.get(key).map_or(&[][..], Vec::as_slice);
        onsets.extend(spans.iter().map(|hot| Onset {
            key: keyspace.label(*key),
            at_s: hot.start,
            found_after_s: found_after(hot, held),
        }));
    }
    onsets.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));

    let Cost { commands, bytes } = cost;
    Detection {
        detector: detector.settings.name().into(),
        onsets,
        precision,
        recall,
        commands,
        bytes,
        messages: detector.messages.count(),
        message_bytes: detector.messages.bytes(),
    }
}

/// Calls `hot` for each step of one phase in which a key is expected to reach `threshold`.
fn above(
    threshold: Threshold,
    steps: &[Interval],
    trial: &Truth<'_>,
    detector: &Detector,
    hot: &mut impl FnMut(Key, &Interval),
) {
    let instances = f64::from(trial.scenario.apps.instances);
    let counters = if detector.is_per_app() { instances } else { 1.0 };
    let min_rate = hits_in(threshold, Duration::from_secs(1)) * counters;
    // `rate: max` has no rate but the one that it reached.
    let offered: u64 = steps.iter().map(|step| step.stats.offered).sum();
    let seconds: f64 = steps.iter().map(|step| step.duration_s).sum();
    let reached = offered as f64 / seconds * instances / trial.apps as f64;
    let top = trial.workload.expected_top(steps[0].phase, CANDIDATES);
    for step in steps {
        let middle = Duration::from_secs_f64(step.start_s + step.duration_s / 2.0);
        let rate = trial.workload.expected_rate(middle).unwrap_or(reached);
        let keys = top.iter().take_while(|(_, share)| share * rate >= min_rate);
        keys.for_each(|&(key, _)| hot(key, step));
    }
}

/// `known` has no threshold, so for it a key is hot in the phases that name it.
fn named(steps: &[Interval], trial: &Truth<'_>, hot: &mut impl FnMut(Key, &Interval)) {
    let phases = &trial.scenario.phases;
    let keyspace = trial.keyspace;
    let keys: Vec<_> = if phases.iter().all(|phase| phase.hot.is_empty()) {
        keyspace.hot_keys().collect()
    } else {
        phases[steps[0].phase].hot.iter().flat_map(|hot| keyspace.hot_key(&hot.key)).collect()
    };
    steps.iter().for_each(|step| keys.iter().for_each(|&key| hot(key, step)));
}

fn span_of(step: &Interval) -> Span {
    step.start_s..step.start_s + step.duration_s
}

/// Adds `next`, as part of the last span if only rounding separates them.
fn extend(spans: &mut Vec<Span>, next: Span) {
    match spans.last_mut() {
        Some(last) if next.start - last.end < 1e-6 => last.end = next.end,
        _ => spans.push(next),
    }
}

fn flagged_times(changes: &[Change], holders: usize) -> FlaggedTimes {
    let of_key = |changes: &[Change]| {
        let ends = changes[1..].iter().map(|next| next.at.as_secs_f64()).chain([f64::INFINITY]);
        let mut holding = 0;
        let held = changes.iter().zip(ends).filter_map(|(change, end)| {
            holding += change.holders;
            let share = (f64::from(holding) / holders as f64).min(1.0);
            (holding > 0).then_some((change.at.as_secs_f64()..end, share))
        });
        (changes[0].key, held.collect())
    };
    changes.chunk_by(|a, b| a.key == b.key).map(of_key).collect()
}

/// Precision and recall, over keys, apps and the `measured` time.
fn accuracy(
    truth: &HotTimes,
    flagged_times: &FlaggedTimes,
    measured: &[Span],
) -> (Option<f64>, Option<f64>) {
    let within = |span: &Span, spans: &[Span]| -> f64 {
        spans
            .iter()
            .map(|other| (span.end.min(other.end) - span.start.max(other.start)).max(0.0))
            .sum()
    };
    let mut flagged = 0.0;
    let mut correct = 0.0;
    for (key, held) in flagged_times {
        for (span, share) in held {
            flagged += share * within(span, measured);
            correct += share * truth.get(key).map_or(0.0, |hot| within(span, hot));
        }
    }
    let hot: f64 = truth.values().flatten().map(|span| span.end - span.start).sum();
    let share_of = |whole: f64| (whole > 0.0).then(|| (correct / whole).min(1.0));
    (share_of(flagged), share_of(hot))
}

fn found_after(hot: &Span, held: &[(Span, f64)]) -> Option<f64> {
    let (found, _) = held.iter().find(|(span, share)| *share >= FOUND && span.end > hot.start)?;
    (found.start < hot.end).then(|| (found.start - hot.start).max(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(changes: &[(u32, u64, i32)]) -> Vec<Change> {
        let change = |&(key, at, holders)| Change {
            key: Key::absent(0, key),
            at: Duration::from_secs(at),
            holders,
        };
        changes.iter().map(change).collect()
    }

    #[test]
    fn lateness_costs_recall_and_lingering_or_false_alarms_cost_precision() {
        let truth = HotTimes::from([(Key::absent(0, 1), vec![2.0..4.0, 4.0..6.0])]);
        let flagged_times = flagged_times(&changes(&[(1, 3, 1), (1, 7, -1), (2, 8, 1)]), 1);
        let measured = [0.0..5.0, 5.0..10.0];
        assert_eq!(accuracy(&truth, &flagged_times, &measured), (Some(0.5), Some(0.75)));
        assert_eq!(accuracy(&truth, &FlaggedTimes::new(), &measured), (None, Some(0.0)));
    }

    #[test]
    fn a_key_is_found_when_half_of_the_apps_flag_it_while_it_is_hot() {
        let flagged_times = flagged_times(&changes(&[(1, 3, 1), (1, 5, 1), (1, 8, -2)]), 4);
        let found = |hot| found_after(&hot, &flagged_times[&Key::absent(0, 1)]);
        assert_eq!(
            [2.0..9.0, 6.0..9.0, 2.0..4.0, 8.0..9.0].map(found),
            [Some(3.0), Some(0.0), None, None]
        );
    }
}
