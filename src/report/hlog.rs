//! One HdrHistogram interval log per trial, for other tools to read.

use std::collections::HashSet;
use std::fmt::Write;

use crate::base::text::numbered;
use crate::results::{Run, Trial};

/// The name and the contents of each log.
pub fn files(run: &Run) -> Vec<(String, Vec<u8>)> {
    let mut taken = HashSet::new();
    let mut name = |trial| {
        // Some file systems ignore case.
        let free = numbered(&stem(trial)).find(|stem| taken.insert(stem.to_lowercase()));
        format!("{}.hlog", free.unwrap_or_default())
    };
    run.trials.iter().map(|trial| (name(trial), log(trial).into_bytes())).collect()
}

/// A file name that stays in its folder, whatever `label` is.
pub fn file_stem(label: &str) -> String {
    let safe = |(index, c): (usize, char)| {
        if c.is_alphanumeric() || (index > 0 && "-+@.".contains(c)) { c } else { '_' }
    };
    // At four bytes a character, this stays under the usual limit of 255.
    let stem: String = label.chars().take(56).enumerate().map(safe).collect();
    if stem.is_empty() { "_".into() } else { stem }
}

fn stem(trial: &Trial) -> String {
    let mut stem = file_stem(&trial.label().replace(" @ ", "@"));
    if trial.round > 0 {
        let _ = write!(stem, ".round-{}", u64::from(trial.round) + 1);
    }
    stem
}

/// The result holds each histogram in the log's own encoding, so it is copied as it is.
fn log(trial: &Trial) -> String {
    let mut log = format!(
        "#[Latency in microseconds, warm-ups left out; Interval_Max is in milliseconds]\n\
         #[Histogram log format version 1.3]\n\
         #[StartTime: {0:.3} (seconds since epoch)]\n\
         #[BaseTime: {0:.3} (seconds since epoch)]\n\
         \"StartTimestamp\",\"Interval_Length\",\"Interval_Max\",\"Interval_Compressed_Histogram\"\n",
        trial.started
    );
    for interval in &trial.intervals {
        let warmup = trial.phases.get(interval.phase).is_some_and(|phase| phase.warmup);
        let latency = &interval.stats.latency_ms;
        if let (false, Some(max), Some(histogram)) = (warmup, latency.max, &latency.histogram) {
            let (start, length) = (interval.start_s, interval.duration_s);
            let _ = writeln!(log, "{start:.3},{length:.3},{max:.3},{histogram}");
        }
    }
    log
}
