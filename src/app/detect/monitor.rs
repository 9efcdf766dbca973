//! `monitor`: a short, real MONITOR sample at the start of each window.

use super::poller::{Polled, Poller, Rates};
use crate::capture::probe::{Error, Probe};

/// MONITOR slows a node down, so it runs for only 1/`DUTY` of each window.
const DUTY: u32 = 10;

pub async fn watch(poller: Poller<'_>) -> Polled {
    poller.run(async |probe, (): &mut ()| poller.until_end(sample(&poller, probe)).await).await
}

async fn sample(poller: &Poller<'_>, probe: &Probe) -> Result<Rates, Error> {
    let mut rates = Rates::default();
    let count = |name: &[u8]| {
        if let Some(key) = poller.keyspace.recognise(name) {
            *rates.entry(key).or_default() += 1.0;
        }
    };
    let sample = probe.monitor(poller.threshold.window / DUTY, count).await?;
    rates.values_mut().for_each(|count| *count = sample.rate(*count));
    Ok(rates)
}
