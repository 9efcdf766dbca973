//! `lfu`: real SCAN and OBJECT FREQ. A key's rate comes from how far its counter has risen.

use foldhash::HashMap;

use super::poller::{Polled, Poller, Rates};
use crate::base::runtime::CachedInstant;
use crate::capture::probe::{Error, LfuScale, Measure, Probe, Walk};
use crate::workload::keyspace::Key;

/// A key with fewer hits in all than this fraction of the threshold is not worth remembering.
const NEGLIGIBLE: f64 = 1.0 / 8.0;

/// The last scan of a node's keys.
struct Snapshot {
    began: CachedInstant,
    scale: LfuScale,
    /// All the hits that each key's counter stood for.
    hits: HashMap<Key, f64>,
}

pub async fn watch(poller: Poller<'_>) -> Polled {
    poller.run(async |probe, last| poller.until_end(snapshot(&poller, probe, last)).await).await
}

/// The first scan finds nothing: a counter alone does not tell when its hits came.
async fn snapshot(
    poller: &Poller<'_>,
    probe: &Probe,
    last: &mut Option<Snapshot>,
) -> Result<Rates, Error> {
    let scale = match last {
        Some(last) => last.scale,
        None => probe.lfu_scale().await,
    };
    let mut this = Snapshot { began: CachedInstant::now(), scale, hits: HashMap::default() };
    let min_hits = f64::from(poller.threshold.hits) * NEGLIGIBLE;
    let mut rates = Rates::default();
    let mut walk = Walk::new(probe);
    while let Some(mut names) = walk.next().await? {
        names.retain(|name| poller.keyspace.recognise(name).is_some());
        for (name, counter) in names.iter().zip(probe.measure(Measure::Frequency, &names).await?) {
            let Some((counter, key)) = counter.zip(poller.keyspace.recognise(name)) else {
                continue;
            };
            if scale.hits(counter) >= min_hits {
                *this.hits.entry(key).or_default() += scale.hits(counter);
            }
            if counter == LfuScale::FULL {
                rates.insert(key, f64::INFINITY);
            }
        }
    }
    if let Some(last) = last {
        let seconds = (this.began - last.began).as_secs_f64();
        for (&key, hits) in &this.hits {
            let risen = hits - last.hits.get(&key).unwrap_or(&0.0);
            rates.entry(key).or_insert(risen.max(0.0) / seconds);
        }
    }
    *last = Some(this);
    Ok(rates)
}
