//! Cuts the timeline where the rate or the mix of busy keys changes.
//!
//! Every slot starts as a stretch of its own. Neighbours are joined, those that lose the least
//! likelihood first, until each pair differs both beyond chance and by enough to matter.

use std::ops::Range;

use super::summary::LogSummary;

const MOST_PHASES: usize = 24;
/// A loss of log-likelihood that chance does not explain.
const BEYOND_CHANCE: f64 = 12.0;
/// Rates within this ratio are alike, and so are a key's shares within this difference.
const ALIKE_RATE: f64 = 1.15;
const ALIKE_SHARE: f64 = 0.04;
/// In seconds. Shorter changes are jitter in the capture itself.
const SHORTEST: f64 = 0.2;
const LONGEST_STALL: f64 = 2.0;

#[derive(Clone)]
pub struct Stretch {
    slots: Range<usize>,
    pub seconds: f64,
    pub requests: f64,
    /// The requests for each of the busy keys.
    pub busy: Vec<f64>,
    /// The rates at its start and its end, if it is a ramp.
    pub ramp: Option<(f64, f64)>,
}

impl Stretch {
    pub fn rate(&self) -> f64 {
        self.requests / self.seconds
    }

    /// The requests for all keys but the busy ones.
    pub fn others(&self) -> f64 {
        (self.requests - self.busy.iter().sum::<f64>()).max(0.0)
    }

    fn joined(stretches: &[Self]) -> Self {
        let mut all = Self { ramp: None, ..stretches[0].clone() };
        for next in &stretches[1..] {
            all.slots.end = next.slots.end;
            all.seconds += next.seconds;
            all.requests += next.requests;
            all.busy.iter_mut().zip(&next.busy).for_each(|(sum, more)| *sum += more);
        }
        all
    }

    /// Of each busy key and the others arriving at a steady rate, up to a constant.
    fn likelihood(&self) -> f64 {
        let counts = self.busy.iter().copied().chain([self.others()]);
        counts.filter(|&count| count > 0.0).map(|count| count * (count / self.seconds).ln()).sum()
    }

    fn has_mix_of(&self, other: &Self) -> bool {
        let fewest = self.requests.min(other.requests);
        let is_alike = |(a, b): (&f64, &f64)| {
            let (a, b) = (a / self.requests, b / other.requests);
            (a - b).abs() < ALIKE_SHARE + 2.0 * (a.max(b) / fewest).sqrt()
        };
        fewest == 0.0 || self.busy.iter().zip(&other.busy).all(is_alike)
    }

    fn is_like(&self, other: &Self) -> bool {
        let (a, b) = (self.rate(), other.rate());
        a.max(b) <= ALIKE_RATE * a.min(b) && self.has_mix_of(other)
    }
}

/// `busy` are the hashes of the keys whose shares are watched.
pub fn phases(summary: &LogSummary, busy: &[u64]) -> Vec<Stretch> {
    let slots = slots(summary, busy);
    // Short stretches are kept at first, so that a stall still has its burst beside it.
    let mut phases = join_neighbours(slots.clone(), 0.0, 4 * MOST_PHASES);
    join_runs(&mut phases, after_stall);
    let mut phases = join_neighbours(phases, SHORTEST, MOST_PHASES);
    join_runs(&mut phases, |run| as_ramp(run, &slots));
    // Around a bulk load there are set-up commands, long before and after the traffic.
    let negligible = 0.001 * phases.iter().map(|phase| phase.requests).sum::<f64>();
    let matters = |phase: &Stretch| summary.left_out == 0 || phase.requests > negligible;
    phases.truncate(phases.iter().rposition(matters).map_or(0, |last| last + 1));
    phases.split_off(phases.iter().position(matters).unwrap_or_default())
}

/// From the first slot with a request to the last.
fn slots(summary: &LogSummary, busy: &[u64]) -> Vec<Stretch> {
    let timeline = &summary.timeline;
    let first = timeline.requests.iter().position(|&count| count > 0).unwrap_or_default();
    let last = timeline.requests.iter().rposition(|&count| count > 0).unwrap_or_default();
    let stretch = |(index, slot): (usize, usize)| Stretch {
        slots: index..index + 1,
        seconds: timeline.width.min(summary.span - slot as u64 * timeline.width) as f64 / 1e6,
        requests: timeline.requests[slot] as f64,
        busy: busy.iter().map(|hash| timeline.followed[hash][slot] as f64).collect(),
        ramp: None,
    };
    (first..=last).enumerate().map(stretch).collect()
}

fn join_neighbours(mut stretches: Vec<Stretch>, shortest: f64, most: usize) -> Vec<Stretch> {
    // Whether the pair should stay apart, and what joining it would lose.
    let join_cost = |pair: &[Stretch]| {
        let loss = pair[0].likelihood() + pair[1].likelihood() - Stretch::joined(pair).likelihood();
        let chance = BEYOND_CHANCE + pair[0].busy.len() as f64;
        let are_long = pair.iter().all(|stretch| stretch.seconds >= shortest);
        (are_long && loss > chance && !pair[0].is_like(&pair[1]), loss)
    };
    let mut join_costs: Vec<_> = stretches.windows(2).map(join_cost).collect();
    while let Some((at, &(apart, _))) = join_costs
        .iter()
        .enumerate()
        .min_by(|(_, a), (_, b)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))
        && (!apart || stretches.len() > most)
    {
        stretches[at] = Stretch::joined(&stretches[at..at + 2]);
        stretches.remove(at + 1);
        join_costs.remove(at);
        for pair in at.saturating_sub(1)..join_costs.len().min(at + 1) {
            join_costs[pair] = join_cost(&stretches[pair..pair + 2]);
        }
    }
    stretches
}

/// Replaces each run of three or more that `as_one` accepts, the longest first.
fn join_runs(phases: &mut Vec<Stretch>, as_one: impl Fn(&[Stretch]) -> Option<Stretch>) {
    for length in (3..=phases.len()).rev() {
        let mut start = 0;
        while let Some(run) = phases.get(start..start + length) {
            if let Some(one) = as_one(run) {
                phases.splice(start..start + length, [one]);
            }
            start += 1;
        }
    }
}

/// A stall and the burst that makes up for it are one phase with what is around them.
fn after_stall(run: &[Stretch]) -> Option<Stretch> {
    let [before, inner @ .., after] = run else { return None };
    let stall = Stretch::joined(inner);
    let evens_out =
        stall.seconds <= LONGEST_STALL && stall.is_like(before) && after.is_like(before);
    evens_out.then(|| Stretch::joined(run))
}

/// Steps that all go one way are a ramp if a straight line fits the slots as well as they do.
fn as_ramp(run: &[Stretch], slots: &[Stretch]) -> Option<Stretch> {
    let rises = |pair: &[Stretch]| pair[0].rate() < pair[1].rate();
    let is_step = |pair: &[Stretch]| rises(pair) == rises(run) && pair[0].has_mix_of(&pair[1]);
    if !run.windows(2).all(is_step) || run.iter().any(|step| step.ramp.is_some()) {
        return None;
    }
    let whole = Stretch::joined(run);
    let slots = &slots[whole.slots.clone()];
    // Each slot's middle, from -1 at the start of the run to 1 at its end.
    let position = |index: usize| (2 * index + 1) as f64 / slots.len() as f64 - 1.0;
    let sum = |term: &dyn Fn(f64, &Stretch) -> f64| -> f64 {
        slots.iter().enumerate().map(|(index, slot)| term(position(index), slot)).sum()
    };
    let slope = sum(&|x, slot| x * slot.requests) / sum(&|x, slot| x * x * slot.seconds);
    let slope = slope.clamp(-whole.rate(), whole.rate());
    let line = sum(&|x, slot| slot.requests * (whole.rate() + slope * x).ln());
    let steps: f64 = run.iter().map(|step| step.requests * step.rate().max(1e-9).ln()).sum();
    let ramp = Some((whole.rate() - slope, whole.rate() + slope));
    (line > steps - BEYOND_CHANCE).then_some(Stretch { ramp, ..whole })
}
