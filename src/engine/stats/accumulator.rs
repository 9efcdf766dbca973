//! Counts and histograms that are still being added to.

use std::time::Duration;

use crate::results::{Distribution, Micros, Stats, empty_histogram};

/// A histogram that takes no memory until it has a sample.
#[derive(Clone, Debug, Default)]
pub struct Times(Option<Micros>);

impl Times {
    #[inline(always)]
    pub fn record(&mut self, time: Duration, count: u64) {
        let micros = time.as_secs() * 1_000_000 + u64::from(time.subsec_nanos().div_ceil(1000));
        self.0
            .get_or_insert_with(empty_histogram)
            .record_n(micros.max(1), count)
            .expect("the histogram grows to fit");
    }

    pub fn add(&mut self, other: &Self) {
        match (&mut self.0, &other.0) {
            (Some(ours), Some(theirs)) => ours.add(theirs).expect("the histogram grows to fit"),
            (ours @ None, theirs) => ours.clone_from(theirs),
            (Some(_), None) => {}
        }
    }

    pub fn quantile(&self, quantile: f64) -> Option<Duration> {
        self.0
            .as_ref()
            .map(|histogram| Duration::from_micros(histogram.value_at_quantile(quantile)))
    }

    /// Each time, with how many samples have it.
    pub fn samples(&self) -> impl Iterator<Item = (Duration, u64)> {
        let recorded = self.0.iter().flat_map(|histogram| histogram.iter_recorded());
        recorded
            .map(|step| (Duration::from_micros(step.value_iterated_to()), step.count_at_value()))
    }

    pub fn finish(&self) -> Distribution {
        self.0.as_ref().map(Distribution::from).unwrap_or_default()
    }
}

/// Accumulates one [`Stats`].
#[derive(Clone, Debug, Default)]
pub struct StatsAccumulator {
    /// The counts only: [`Self::finish`] fills in `stale` and the distributions.
    pub counts: Stats,
    pub latency: Times,
    pub stale_age: Times,
    /// Whether it holds answers whose staleness cannot be known.
    pub staleness_unknown: bool,
}

impl StatsAccumulator {
    pub fn add(&mut self, other: &Self) {
        self.counts.add(&other.counts);
        self.latency.add(&other.latency);
        self.stale_age.add(&other.stale_age);
        self.staleness_unknown |= other.staleness_unknown;
    }

    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        parts.into_iter().for_each(|part| sum.add(part));
        sum
    }

    pub fn finish(&self) -> Stats {
        let stale = self.stale_age.0.as_ref().map_or(0, Micros::len);
        // Stale answers that were seen stand, whatever the others were.
        let is_unknown = self.staleness_unknown || self.counts.without_value > 0 && stale == 0;
        Stats {
            stale: (!is_unknown).then_some(stale),
            latency_ms: self.latency.finish(),
            stale_age_ms: if is_unknown {
                Distribution::default()
            } else {
                self.stale_age.finish()
            },
            ..self.counts.clone()
        }
    }
}
