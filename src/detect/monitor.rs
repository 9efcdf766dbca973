//! `monitor`: a short, real MONITOR sample at the start of each window.

use super::patrol::{Patrol, Patrolled, Rates};
use super::probe::{Error, Probe};

/// MONITOR slows a node down, so it runs for one part in this many of the time.
const DUTY: u32 = 10;

pub async fn watch(patrol: Patrol<'_>) -> Patrolled {
    patrol.run(async |probe, (): &mut ()| patrol.until_end(sample(&patrol, probe)).await).await
}

async fn sample(patrol: &Patrol<'_>, probe: &Probe) -> Result<Rates, Error> {
    let mut rates = Rates::default();
    let count = |name: &[u8]| {
        if let Some(key) = patrol.keyspace.recognise(name) {
            *rates.entry(key).or_default() += 1.0;
        }
    };
    let sample = probe.monitor(patrol.threshold.window / DUTY, count).await?;
    rates.values_mut().for_each(|count| *count = sample.rate(*count));
    Ok(rates)
}
