//! The settings of one group, from its family of keys.

use super::census::Key;
use super::patterns::{Family, distinct};
use super::zipf::{self, Curve, Tier};
use crate::scenario::Pattern;

/// A key is off the curve with this many times the requests that its rank would get.
const OFF_THE_CURVE: f64 = 1.7;
const MOST_OUTLIERS: usize = 16;

pub struct Group {
    pub pattern: Pattern,
    pub curve: Curve,
    /// The distinct keys that were requested.
    pub seen: f64,
    /// Whether the log shows them all being loaded, so that the curve's count is no estimate.
    pub is_counted: bool,
    /// Without those that made a key hot.
    pub requests: f64,
    /// Of all groups' `requests`.
    pub share: f64,
    /// The part of its `requests` that went to its most requested key.
    pub top: f64,
    pub writes: f64,
    /// The sizes of the middle 80% of the values seen, in bytes.
    pub sizes: Option<(u32, u32)>,
    /// The hashes of the keys that are far above the curve throughout.
    pub outliers: Vec<u64>,
}

impl Group {
    /// `usual` gives the requests that a key which surged would otherwise have had. A key needs
    /// `least_hot` requests to be an outlier.
    pub fn fit(family: &Family, usual: &dyn Fn(&Key) -> Option<f64>, least_hot: f64) -> Self {
        let requests_of = |key: &Key| usual(key).map_or(key.counts.requests as f64, f64::round);
        let mut ranked: Vec<_> = family.keys.iter().map(|&key| (requests_of(key), key)).collect();
        ranked.retain(|&(requests, _)| requests > 0.0);
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

        let requested: Vec<_> = ranked.iter().map(|&(_, key)| key).collect();
        let loaded = |keys: &[&Key]| -> f64 {
            keys.iter().filter(|key| key.counts.in_bulk > 0).map(|key| key.weight).sum()
        };
        let seen = distinct(&requested);
        let is_counted = loaded(&requested) > 0.99 * seen;
        let count = is_counted.then(|| loaded(&family.keys));

        let (curve, outliers) = match family.pattern.tail {
            Some(_) if !ranked.is_empty() => curve_and_outliers(&ranked, count, least_hot),
            _ => (Curve { exponent: 0.0, count: count.unwrap_or(1.0) }, 0),
        };
        let (outliers, ordinary) = ranked.split_at(outliers);
        let steady = || ordinary.iter().map(|&(_, key)| key).filter(|key| usual(key).is_none());
        let writes: f64 = steady().map(|key| key.weight * key.counts.writes as f64).sum();
        let requests = ordinary.iter().map(|(requests, key)| requests * key.weight).sum();
        Self {
            pattern: family.pattern.clone(),
            curve,
            seen,
            is_counted,
            requests,
            top: ordinary.first().map_or(0.0, |(most, _)| most / requests),
            share: 0.0,
            writes: writes / steady().map(Key::traffic).sum::<f64>().max(1.0),
            sizes: middle_sizes(&family.keys),
            outliers: outliers.iter().map(|(_, key)| key.hash).collect(),
        }
    }
}

/// The curve, and how many of the first keys are off it.
fn curve_and_outliers(
    ranked: &[(f64, &Key)],
    count: Option<f64>,
    least_hot: f64,
) -> (Curve, usize) {
    let after = |first: usize| -> Vec<Tier> {
        let tier = |equals: &[(f64, &Key)]| Tier {
            requests: equals[0].0,
            keys: equals.iter().map(|(_, key)| key.weight).sum(),
        };
        ranked[first..].chunk_by(|a, b| a.0 == b.0).map(tier).collect()
    };
    let is_candidate = |(requests, _): &&(f64, &Key)| *requests >= least_hot.max(100.0);
    let candidates = ranked.iter().take_while(is_candidate).count();
    for outliers in (1..=candidates.min(MOST_OUTLIERS).min(ranked.len() / 2)).rev() {
        let rest = after(outliers);
        let in_place = zipf::fit(&rest, outliers, count);
        let (least, next) = (ranked[outliers - 1].0, rest[0].requests);
        if least > OFF_THE_CURVE * in_place.requests_of_last_skipped.max(next) {
            // They are either the top ranks with more on top, or keys from beyond the ranks.
            let beyond = zipf::fit(&rest, 0, count.map(|count| count - outliers as f64));
            let best = if beyond.misfit < in_place.misfit { beyond } else { in_place };
            return (best.curve, outliers);
        }
    }
    (zipf::fit(&after(0), 0, count).curve, 0)
}

fn middle_sizes(keys: &[&Key]) -> Option<(u32, u32)> {
    let mut sized: Vec<_> = keys.iter().filter(|key| key.counts.size > 0).collect();
    sized.sort_by_key(|key| key.counts.size);
    let total: f64 = sized.iter().map(|key| key.weight).sum();
    let at = |quantile: f64| {
        let mut passed = 0.0;
        let reaches = |key: &&&&Key| {
            passed += key.weight;
            passed >= quantile * total
        };
        sized.iter().find(reaches).map(|key| key.counts.size)
    };
    at(0.1).zip(at(0.9))
}
