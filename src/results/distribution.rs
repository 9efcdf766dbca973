//! A distribution of times: its usual percentiles, and the histogram that they come from.

use base64::prelude::{BASE64_STANDARD, Engine};
use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Deserializer, Serializer, V2DeflateSerializer};
use serde::{Deserialize, Serialize};

/// Times in microseconds, to three significant digits.
pub type Micros = Histogram<u64>;

/// A histogram that grows to fit what it is given.
pub fn empty_histogram() -> Micros {
    Histogram::new(3).expect("three digits are within HdrHistogram's range")
}

/// Percentiles are in milliseconds, and null where there is no sample.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Distribution {
    pub p50: Option<f64>,
    #[serde(default)]
    pub p90: Option<f64>,
    pub p95: Option<f64>,
    pub p99: Option<f64>,
    pub p999: Option<f64>,
    pub max: Option<f64>,
    /// [`Micros`] in HdrHistogram's compressed V2 encoding, as base64.
    pub histogram: Option<String>,
}

impl Distribution {
    pub fn histogram(&self) -> Micros {
        let mut histogram =
            self.histogram.as_deref().and_then(decode).unwrap_or_else(empty_histogram);
        histogram.auto(true);
        histogram
    }

    /// How many samples are above `ms`.
    pub fn count_above(&self, ms: f64) -> u64 {
        let histogram = self.histogram();
        histogram.len() - histogram.count_between(0, (ms * 1e3) as u64)
    }

    /// Adds the samples of `other`, and works the percentiles out again.
    pub fn add(&mut self, other: &Self) {
        if self.histogram.is_none() {
            self.clone_from(other);
        } else if other.histogram.is_some() {
            let mut sum = self.histogram();
            sum.add(other.histogram()).expect("the histogram grows to fit");
            *self = Self::from(&sum);
        }
    }
}

pub(super) fn decode(text: &str) -> Option<Micros> {
    let bytes = BASE64_STANDARD.decode(text).ok()?;
    Deserializer::new().deserialize(&mut bytes.as_slice()).ok()
}

impl From<&Micros> for Distribution {
    fn from(histogram: &Micros) -> Self {
        if histogram.is_empty() {
            return Self::default();
        }
        let at = |quantile| Some(histogram.value_at_quantile(quantile) as f64 / 1e3);
        let mut bytes = Vec::new();
        V2DeflateSerializer::new().serialize(histogram, &mut bytes).expect("a Vec takes any write");
        Self {
            p50: at(0.5),
            p90: at(0.9),
            p95: at(0.95),
            p99: at(0.99),
            p999: at(0.999),
            max: at(1.0),
            histogram: Some(BASE64_STANDARD.encode(bytes)),
        }
    }
}
