//! Puts groups, phases and hot keys together, so that a replay gives each key its share of the log.

use std::collections::HashMap;

use super::census::Key;
use super::group::Group;
use super::hot::{self, LEAST_SHARE, Surges};
use super::patterns::{families, spelling};
use super::phases::{Stretch, phases};
use super::summary::LogSummary;
use crate::scenario::limits;

/// The busiest keys, of which the hot ones are picked.
const WATCHED: usize = 64;

pub struct Fit {
    /// The heaviest first.
    pub groups: Vec<Group>,
    pub phases: Vec<Phase>,
}

pub struct Phase {
    pub stretch: Stretch,
    pub hot: Vec<Hot>,
}

pub struct Hot {
    pub key: String,
    /// False if the real name cannot be written in a scenario.
    pub has_real_name: bool,
    pub share: f64,
    /// In bytes, where it is not the group's.
    pub size: Option<u32>,
    /// In seconds, where the group's share of writes does not hold for it.
    pub write_every: Option<f64>,
}

/// A key that is hot in some phase.
struct Candidate<'a> {
    key: &'a Key,
    /// Its index in each phase's `busy`.
    index: usize,
    in_phase: Vec<bool>,
    group: &'a Group,
}

impl Fit {
    pub fn of(summary: &LogSummary) -> Self {
        let busy = summary.timeline.busiest(WATCHED);
        let stretches = phases(summary, &busy);
        let index_of = |key: &Key| busy.iter().position(|&hash| hash == key.hash);
        let surges_of = |key: &Key| {
            let surges = hot::surges(&stretches, index_of(key)?, key.counts.requests as f64);
            surges.in_phase.contains(&true).then_some((key.hash, surges))
        };
        let surges: HashMap<u64, Surges> = summary.keys.iter().filter_map(surges_of).collect();

        let all_requests: f64 = summary.keys.iter().map(Key::traffic).sum();
        let fit_family = |family| {
            let usual = |key: &Key| surges.get(&key.hash).map(|surges| surges.usual_requests);
            (Group::fit(&family, &usual, LEAST_SHARE * all_requests), family)
        };
        let mut fitted: Vec<_> =
            families(summary.keys.iter().collect()).into_iter().map(fit_family).collect();
        fitted.sort_by(|(a, _), (b, _)| b.requests.total_cmp(&a.requests));
        fitted.truncate(limits::GROUPS);
        let total: f64 = fitted.iter().map(|(group, _)| group.requests).sum();
        for (group, _) in &mut fitted {
            group.share = if total > 0.0 { group.requests / total } else { 1.0 };
        }

        let mut candidates = Vec::new();
        for (group, family) in &fitted {
            for (&key, index) in family.keys.iter().filter_map(|key| Some((key, index_of(key)?))) {
                let in_phase = match surges.get(&key.hash) {
                    _ if group.outliers.contains(&key.hash) => vec![true; stretches.len()],
                    Some(surges) => surges.in_phase.clone(),
                    None => continue,
                };
                candidates.push(Candidate { key, index, in_phase, group });
            }
        }
        candidates.sort_by_key(|candidate| candidate.index);
        let phase = |(number, stretch): (usize, &Stretch)| Phase {
            stretch: stretch.clone(),
            hot: hot_keys(&candidates, &stretches, number),
        };
        let phases = stretches.iter().enumerate().map(phase).collect();
        Self { groups: fitted.into_iter().map(|(group, _)| group).collect(), phases }
    }
}

/// A replay gives a hot key its `share`, and then its part of the rest as a member of its group.
fn hot_keys(candidates: &[Candidate], stretches: &[Stretch], phase: usize) -> Vec<Hot> {
    let stretch = &stretches[phase];
    let seen = |candidate: &Candidate| stretch.busy[candidate.index] / stretch.requests;
    let present: Vec<_> = candidates
        .iter()
        .filter(|it| it.in_phase[phase] && seen(it) >= LEAST_SHARE / 3.0)
        .collect();
    let all_seen: f64 = present.iter().map(|candidate| seen(candidate)).sum();
    let all_drawn: f64 = present.iter().map(|candidate| candidate.drawn()).sum();
    let rest = ((1.0 - all_seen).max(0.0) / (1.0 - all_drawn).max(1e-9)).min(1.0);
    let mut hot: Vec<_> = present
        .iter()
        .map(|candidate| candidate.as_hot(seen(candidate) - rest * candidate.drawn(), stretches))
        .filter(|hot| hot.share >= 0.001)
        .collect();
    let excess = hot.iter().map(|hot| hot.share).sum::<f64>().max(1.0);
    hot.iter_mut().for_each(|hot| hot.share /= excess);
    hot
}

impl Candidate<'_> {
    /// Its share of the traffic that a replay draws from the groups.
    fn drawn(&self) -> f64 {
        let Group { pattern, curve, share, .. } = self.group;
        let rank = pattern.number_in(&self.key.counts.name);
        let rank = rank.map(|rank| rank as f64).filter(|&rank| rank <= curve.count);
        rank.map_or(0.0, |rank| share * curve.share_of(rank))
    }

    fn as_hot(&self, share: f64, stretches: &[Stretch]) -> Hot {
        let counts = &self.key.counts;
        let group = self.group;
        let name = spelling(self.key).filter(|name| group.pattern.id_in(name.as_bytes()).is_some());
        let stand_in =
            || group.pattern.to_string().replace("$id", &format!("hot{}", self.index + 1));

        let hot_phases = stretches.iter().zip(&self.in_phase).filter(|(_, hot)| **hot);
        let seconds: f64 = hot_phases.map(|(stretch, _)| stretch.seconds).sum();
        let (writes, expected) = (counts.writes as f64, group.writes * counts.requests as f64);
        let has_own_writes = (writes - expected).abs() > 0.25 * expected + 3.0 * expected.sqrt();
        let usual_sizes = group.sizes.map_or(0..=0, |(min, max)| min / 2..=max.saturating_mul(2));
        Hot {
            key: name.map_or_else(stand_in, str::to_owned),
            has_real_name: name.is_some(),
            share,
            size: Some(counts.size).filter(|size| *size > 0 && !usual_sizes.contains(size)),
            write_every: has_own_writes.then(|| seconds / writes),
        }
    }
}
