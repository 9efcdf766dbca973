//! `lfu`: real SCAN and OBJECT FREQ. A key's rate comes from how far its counter has risen.

use foldhash::HashMap;

use super::patrol::{Patrol, Patrolled, Rates};
use super::probe::{Error, LfuScale, Measure, Probe, Walk};
use crate::keyspace::Key;
use crate::os::clock::Moment;

/// A key with fewer hits in all than this part of the threshold is not worth remembering.
const NEGLIGIBLE: f64 = 1.0 / 8.0;

/// The last pass over a node's keys.
struct Pass {
    began: Moment,
    scale: LfuScale,
    /// All the hits that each key's counter stood for.
    hits: HashMap<Key, f64>,
}

pub async fn watch(patrol: Patrol<'_>) -> Patrolled {
    patrol.run(async |probe, last| patrol.until_end(pass(&patrol, probe, last)).await).await
}

/// The first pass finds nothing: a counter alone does not tell when its hits came.
async fn pass(patrol: &Patrol<'_>, probe: &Probe, last: &mut Option<Pass>) -> Result<Rates, Error> {
    let scale = match last {
        Some(last) => last.scale,
        None => probe.lfu_scale().await,
    };
    let mut this = Pass { began: Moment::now(), scale, hits: HashMap::default() };
    let (least, mut rates) = (f64::from(patrol.threshold.hits) * NEGLIGIBLE, Rates::default());
    let mut walk = Walk::new(probe);
    while let Some(mut names) = walk.next().await? {
        names.retain(|name| patrol.keyspace.recognise(name).is_some());
        for (name, counter) in names.iter().zip(probe.measure(Measure::Frequency, &names).await?) {
            let Some((counter, key)) = counter.zip(patrol.keyspace.recognise(name)) else {
                continue;
            };
            if scale.hits(counter) >= least {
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
