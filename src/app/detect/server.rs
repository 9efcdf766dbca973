//! `server`: Redis's own HOTKEYS, one collection per window.
//!
//! Redis ranks keys by time or by bytes, never by count. Bytes are exact, so they are divided by
//! the bytes of one read.

use super::poller::{Polled, Poller, Rates};
use crate::capture::probe::{Error, Probe};
use crate::scenario::Kind;
use crate::workload::keyspace::{Key, Keyspace};

/// About what the protocol adds to the name and the value of a GET.
const FRAMING: u64 = 28;

pub async fn watch(poller: Poller<'_>) -> Polled {
    poller.run(async |probe, (): &mut ()| collect(&poller, probe).await).await
}

async fn collect(poller: &Poller<'_>, probe: &Probe) -> Result<Rates, Error> {
    let collection = probe.hotkeys(poller.threshold.window, poller.detector.ended()).await?;
    let mut rates = Rates::default();
    for (name, bytes) in &collection.bytes.by_key {
        if let Some(key) = poller.keyspace.recognise(name) {
            let read = FRAMING + name.len() as u64 + value_size(poller.keyspace, key);
            let reads = *bytes as f64 / read as f64;
            *rates.entry(key).or_default() += reads / collection.lasted.as_secs_f64();
        }
    }
    Ok(rates)
}

fn value_size(keyspace: &Keyspace, key: Key) -> u64 {
    match keyspace.group(key).kind {
        Kind::String | Kind::Custom => keyspace.piece_size(key),
        Kind::Counter | Kind::Stock => 0,
    }
}
