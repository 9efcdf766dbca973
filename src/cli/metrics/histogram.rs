//! A Prometheus histogram that takes a whole tick's samples at once. The library's own takes them
//! one at a time, which would cost as much as making the requests did.

use std::fmt;
use std::sync::{Mutex, MutexGuard};

use prometheus_client::encoding::{EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::{MetricType, TypedMetric};

use crate::engine::Times;

/// The buckets' upper bounds, in seconds.
#[rustfmt::skip]
const BOUNDS: [f64; 17] = [
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
    0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, f64::INFINITY,
];

#[derive(Debug, Default)]
pub struct Histogram(Mutex<Buckets>);

#[derive(Clone, Copy, Debug, Default)]
struct Buckets {
    counts: [u64; BOUNDS.len()],
    sum: f64,
}

impl Histogram {
    pub fn add(&self, times: &Times) {
        let mut buckets = self.buckets();
        for (time, count) in times.samples() {
            let seconds = time.as_secs_f64();
            buckets.counts[BOUNDS.partition_point(|&bound| bound < seconds)] += count;
            buckets.sum += seconds * count as f64;
        }
    }

    fn buckets(&self) -> MutexGuard<'_, Buckets> {
        self.0.lock().expect("nothing panics while it holds the buckets")
    }
}

impl TypedMetric for Histogram {
    const TYPE: MetricType = MetricType::Histogram;
}

impl EncodeMetric for Histogram {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        let Buckets { counts, sum } = *self.buckets();
        let buckets: Vec<_> = BOUNDS.into_iter().zip(counts).collect();
        encoder.encode_histogram::<NoLabelSet>(sum, counts.iter().sum(), &buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        Self::TYPE
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_sample_goes_into_the_first_bucket_that_holds_it() {
        let (mut times, histogram) = (Times::default(), Histogram::default());
        for (micros, count) in [(100, 3), (101, 5), (60_000_000, 1)] {
            times.record(Duration::from_micros(micros), count);
        }
        histogram.add(&times);
        histogram.add(&times);
        let Buckets { counts, sum } = *histogram.buckets();
        assert_eq!((counts[0], counts[1], counts[16], counts.iter().sum()), (6, 10, 2, 18));
        assert!((120.0..120.2).contains(&sum), "{sum}");
    }
}
