//! The methods that watch the traffic of all nodes for a while.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use heavykeeper::BucketedTopK;

use super::findings::{escape, share};
use super::{Error, HotKey, Options};
use crate::base::figures::seconds;
use crate::base::os::Interrupt;
use crate::capture::probe::{Collection, Probe};

/// Room for 65,536 keys per node; beyond that, the coldest give way.
const SKETCH_WIDTH: usize = 16_384;
const SKETCH_DEPTH: usize = 4;
const SKETCH_DECAY: f64 = 0.9;

/// Every node's collection is run to its end, also after an error or Ctrl-C, so that none is left.
pub async fn hotkeys(
    probes: &[Probe],
    length: Duration,
    interrupt: &Interrupt,
) -> Result<Vec<HotKey>, Error> {
    let collecting = probes.iter().map(|probe| probe.hotkeys(length, interrupt.raised()));
    let collections: Vec<_> = join_all(collecting).await.into_iter().collect::<Result<_, _>>()?;
    if interrupt.is_raised() {
        return Err(Error::Interrupted);
    }
    let total = |of: fn(&Collection) -> u64| collections.iter().map(of).sum::<u64>() as f64;
    let (all_time, all_bytes) = (total(|node| node.time.total), total(|node| node.bytes.total));
    let mut hot = Vec::new();
    for (probe, Collection { time, bytes, .. }) in probes.iter().zip(&collections) {
        let bytes: BTreeMap<_, _> =
            bytes.by_key.iter().map(|(name, bytes)| (name, *bytes)).collect();
        hot.extend(time.by_key.iter().map(|(name, micros)| HotKey {
            key: escape(name),
            node: probe.node.address.to_string(),
            share: share(*micros as f64, all_time),
            share_of_bytes: bytes.get(name).map(|&bytes| share(bytes as f64, all_bytes)),
            ..HotKey::default()
        }));
    }
    Ok(hot)
}

/// Adds a note for each node whose sample was cut short.
pub async fn monitor(
    probes: &[Probe],
    options: Options,
    notes: &mut Vec<String>,
) -> Result<Vec<HotKey>, Error> {
    let sample = async |probe: &Probe| {
        let mut sketch =
            BucketedTopK::<Vec<u8>>::new(options.top, SKETCH_WIDTH, SKETCH_DEPTH, SKETCH_DECAY);
        let mut accesses = 0_u64;
        let count = |name: &[u8]| {
            sketch.add(name, 1);
            accesses += 1;
        };
        let sample = probe.monitor(options.duration, count).await?;
        Ok::<_, Error>((sketch.list(), accesses, sample))
    };
    let samples = try_join_all(probes.iter().map(sample)).await?;
    // By rates, since the samples may differ in length.
    let all: f64 = samples.iter().map(|(_, accesses, sample)| sample.rate(*accesses as f64)).sum();
    let mut hot = Vec::new();
    for (probe, (top, _, sample)) in probes.iter().zip(samples) {
        if sample.fell_behind && sample.covered.is_zero() {
            return Err(Error::NoMethod(format!(
                "the lines of MONITOR from {} fell behind at once, so it was ended before they \
                 filled the node's memory. Scan from a machine nearer to it, or use another --method",
                probe.node.address
            )));
        }
        if sample.fell_behind {
            notes.push(format!(
                "The lines of MONITOR from {} fell behind, so it was ended before they filled the \
                 node's memory. Its figures cover {}. For a longer sample, scan from a machine nearer to it.",
                probe.node.address,
                seconds(sample.covered.as_secs_f64())
            ));
        }
        hot.extend(top.iter().map(|found| HotKey {
            key: escape(&found.item),
            node: probe.node.address.to_string(),
            share: share(sample.rate(found.count as f64), all),
            per_second: Some(sample.rate(found.count as f64)),
            ..HotKey::default()
        }));
    }
    Ok(hot)
}
