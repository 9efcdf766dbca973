//! The goal, and whether some requests meet it. Nothing else compares a figure with a bound.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{Audience, Stats, Verdict};
use crate::scenario;

/// The `slo`. `success` is a fraction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slo {
    pub success: Option<f64>,
    pub p50_ms: Option<f64>,
    #[serde(default)]
    pub p90_ms: Option<f64>,
    #[serde(default)]
    pub p95_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    pub p999_ms: Option<f64>,
    pub staleness_ms: Option<f64>,
    #[serde(default)]
    pub lost_writes: u64,
    pub of: Audience,
}

/// One thing that a goal asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Clause {
    Success,
    P50,
    P90,
    P95,
    P99,
    P999,
    Staleness,
    /// Writes that were lost or applied twice.
    LostWrites,
    /// No goal allows any.
    Oversold,
}

impl Clause {
    pub const PERCENTILES: [Self; 5] = [Self::P50, Self::P90, Self::P95, Self::P99, Self::P999];

    /// For a bound on latency, the percentage of requests that must be within it.
    pub fn percentile(self) -> Option<f64> {
        match self {
            Self::P50 => Some(50.0),
            Self::P90 => Some(90.0),
            Self::P95 => Some(95.0),
            Self::P99 => Some(99.0),
            Self::P999 => Some(99.9),
            Self::Success | Self::Staleness | Self::LostWrites | Self::Oversold => None,
        }
    }

    /// The figure that it bounds. Only a whole trial has those of the audit.
    pub fn measure(self, stats: &Stats) -> Option<f64> {
        match self {
            Self::Success => stats.success(),
            Self::P50 => stats.latency_ms.p50,
            Self::P90 => stats.latency_ms.p90,
            Self::P95 => stats.latency_ms.p95,
            Self::P99 => stats.latency_ms.p99,
            Self::P999 => stats.latency_ms.p999,
            Self::Staleness => stats.stale_age_ms.max,
            Self::LostWrites | Self::Oversold => None,
        }
    }
}

impl Slo {
    pub fn bound(&self, clause: Clause) -> Option<f64> {
        match clause {
            Clause::Success => self.success,
            Clause::P50 => self.p50_ms,
            Clause::P90 => self.p90_ms,
            Clause::P95 => self.p95_ms,
            Clause::P99 => self.p99_ms,
            Clause::P999 => self.p999_ms,
            Clause::Staleness => self.staleness_ms,
            Clause::LostWrites => Some(self.lost_writes as f64),
            Clause::Oversold => Some(0.0),
        }
    }

    /// Whether `figure` is on the wrong side of the clause's bound.
    pub fn misses(&self, clause: Clause, figure: f64) -> bool {
        let bound = self.bound(clause);
        match clause {
            // The margin keeps 999 of 1,000 within 99.9%, which no float holds exactly.
            Clause::Success => figure == 0.0 || bound.is_some_and(|least| figure < least - 1e-12),
            _ => bound.is_some_and(|most| figure > most),
        }
    }

    /// The loosest bound on latency. A request that is slower misses the goal.
    pub fn slowest_ms(&self) -> Option<f64> {
        Clause::PERCENTILES.into_iter().filter_map(|clause| self.bound(clause)).reduce(f64::max)
    }

    /// The clauses that these requests miss, and with what figure.
    pub fn missed(&self, stats: &Stats) -> impl Iterator<Item = (Clause, f64)> {
        let clauses = [Clause::Success].into_iter().chain(Clause::PERCENTILES);
        clauses.chain([Clause::Staleness]).filter_map(|clause| {
            clause.measure(stats).filter(|&it| self.misses(clause, it)).map(|it| (clause, it))
        })
    }

    /// Those of [`Self::missed`] that the generator's lag does not explain.
    pub fn breaches(&self, stats: &Stats) -> impl Iterator<Item = (Clause, f64)> {
        self.missed(stats).filter(|&(clause, _)| !self.lag_explains(clause, stats))
    }

    pub fn verdict(&self, stats: &Stats) -> Verdict {
        if self.breaches(stats).next().is_some() {
            Verdict::Fail
        } else if self.missed(stats).next().is_some() {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        }
    }

    /// How many of the requests count against `clause`.
    pub(super) fn offenders(&self, clause: Clause, stats: &Stats) -> u64 {
        let above = self.bound(clause).unwrap_or(f64::INFINITY);
        match clause {
            Clause::Success => stats.unserved(),
            Clause::Staleness => stats.stale_age_ms.count_above(above),
            _ => stats.latency_ms.count_above(above),
        }
    }

    /// A late generator makes answers slow or time out. It never makes them wrong or stale.
    fn lag_explains(&self, clause: Clause, stats: &Stats) -> bool {
        let without_errors = 1.0 - stats.share(stats.failed).unwrap_or(0.0);
        let is_servers_fault = match clause {
            Clause::Success => self.misses(clause, without_errors),
            _ => clause == Clause::Staleness,
        };
        !is_servers_fault
            && stats.lagged > 0
            && stats.lagged >= stats.missed_goal.max(self.offenders(clause, stats)).div_ceil(2)
    }
}

impl From<&scenario::Slo> for Slo {
    fn from(slo: &scenario::Slo) -> Self {
        let ms = |bound: Option<Duration>| bound.map(|bound| bound.as_micros() as f64 / 1e3);
        Self {
            success: Some(slo.success.fraction()),
            p50_ms: ms(slo.p50),
            p90_ms: ms(slo.p90),
            p95_ms: ms(slo.p95),
            p99_ms: ms(slo.p99),
            p999_ms: ms(slo.p999),
            staleness_ms: ms(slo.staleness),
            lost_writes: slo.lost_writes,
            of: slo.of,
        }
    }
}
