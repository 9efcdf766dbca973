//! The `.hlog` files, as Python's HdrHistogram reads them.

use std::process::Command;

use crate::support::{self, PYTHON};

const READER: &str = "
import sys
from hdrh.histogram import HdrHistogram
from hdrh.log import HistogramLogReader

total = HdrHistogram(1, 3_600_000_000, 3)
reader = HistogramLogReader(sys.argv[1], total)
while interval := reader.get_next_interval_histogram():
    total.add(interval)
print(total.get_total_count(), total.get_value_at_percentile(99))
";

#[test]
fn another_implementation_reads_the_same_count_and_p99() {
    let ran = support::run(include_str!("../fixtures/format-1.yaml"), &[]);
    for trial in ran.trials::<2>() {
        let log = ran.out().join(format!("{}.hlog", trial.name));
        let output = Command::new(PYTHON).args(["-c", READER]).arg(log).output();
        let output = output.expect("`.ci/install` sets this Python up");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let text = String::from_utf8(output.stdout).unwrap();
        let (count, p99) = text.trim().split_once(' ').unwrap();
        let ours = trial.total.latency_ms.histogram();
        assert_eq!(count.parse(), Ok(trial.total.offered - trial.total.shed));
        // Where 99% of the count is not whole, one rounds it to the nearest sample and one up.
        let one_earlier = ours.value_at_quantile(0.99 - 1.0 / ours.len() as f64);
        let stored = (trial.total.latency_ms.p99.unwrap() * 1e3).round() as u64;
        assert!([one_earlier, stored].contains(&p99.parse().unwrap()), "{p99} against {stored}");
    }
}
