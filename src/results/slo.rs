//! Checks a phase against the `slo`.

use super::{Audience, Phase, Slo, Stats, Verdict};

/// A clause of the goal that did not hold, with what was measured instead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Breach {
    Success(f64),
    Latency { percentile: f64, ms: f64 },
    Staleness { ms: f64 },
}

impl Phase {
    pub fn of(&self, audience: Audience) -> &Stats {
        match audience {
            Audience::All => &self.stats,
            Audience::Hot => &self.hot,
            Audience::Bystanders => &self.bystanders,
        }
    }
}

impl Slo {
    /// The clauses that `phase` breaks.
    pub fn breaches(&self, phase: &Phase) -> Vec<Breach> {
        let stats = phase.of(self.of);
        let Some(success) = stats.success() else { return Vec::new() };
        let over = |measured: Option<f64>, bound: Option<f64>| {
            measured.filter(|&ms| bound.is_some_and(|bound| ms > bound))
        };
        let mut breaches = Vec::new();
        // The margin keeps 999 of 1,000 within 99.9%, which no float holds exactly. Serving
        // nothing meets no goal, however fast the failures came.
        if stats.ok == 0 || self.success.is_some_and(|least| success < least - 1e-12) {
            breaches.push(Breach::Success(success));
        }
        let latency = &stats.latency_ms;
        for (percentile, measured, bound) in [
            (50.0, latency.p50, self.p50_ms),
            (99.0, latency.p99, self.p99_ms),
            (99.9, latency.p999, self.p999_ms),
        ] {
            breaches.extend(over(measured, bound).map(|ms| Breach::Latency { percentile, ms }));
        }
        let oldest = over(stats.stale_age_ms.max, self.staleness_ms);
        breaches.extend(oldest.map(|ms| Breach::Staleness { ms }));
        breaches
    }

    pub fn verdict(&self, phase: &Phase) -> Verdict {
        let breaches = self.breaches(phase);
        // A late generator makes answers slow, never stale.
        let too_old = breaches.iter().any(|breach| matches!(breach, Breach::Staleness { .. }));
        if breaches.is_empty() {
            Verdict::Pass
        } else if !too_old && phase.of(self.of).lag_explains_misses() {
            Verdict::Inconclusive
        } else {
            Verdict::Fail
        }
    }

    /// The share of requests that may count under `missed_goal` while the goal holds.
    pub(super) fn allowance(&self) -> f64 {
        let slow = [(self.p999_ms, 0.001), (self.p99_ms, 0.01), (self.p50_ms, 0.5)];
        let slow = slow.into_iter().find_map(|(bound, share)| bound.map(|_| share));
        slow.unwrap_or(0.0) + self.success.map_or(0.0, |least| 1.0 - least)
    }
}

impl Verdict {
    /// The verdict on parts that must all pass.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().min_by_key(|part| part.rank()).unwrap_or(Self::Pass)
    }

    /// The verdict on parts of which one must pass.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().max_by_key(|part| part.rank()).unwrap_or(Self::Fail)
    }

    /// As in "the trial passes".
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "passes",
            Self::Fail => "fails",
            Self::Inconclusive => "inconclusive",
        }
    }

    fn rank(self) -> u8 {
        match self {
            Self::Fail => 0,
            Self::Inconclusive => 1,
            Self::Pass => 2,
        }
    }
}
