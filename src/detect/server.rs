//! `server`: Redis's own HOTKEYS, one collection per window.
//!
//! Redis ranks keys by time or by bytes, never by count. Bytes are exact, so they are divided by
//! the bytes of one read.

use super::patrol::{Patrol, Patrolled, Rates};
use super::probe::{Error, Probe};
use crate::keyspace::{Key, Keyspace};
use crate::scenario::Kind;

/// About what the protocol adds to the name and the value of a GET.
const FRAMING: u64 = 28;

pub async fn watch(patrol: Patrol<'_>) -> Patrolled {
    patrol.run(async |probe, (): &mut ()| collect(&patrol, probe).await).await
}

async fn collect(patrol: &Patrol<'_>, probe: &Probe) -> Result<Rates, Error> {
    let collection = probe.hotkeys(patrol.threshold.window, patrol.detector.ended()).await?;
    let mut rates = Rates::default();
    for (name, bytes) in &collection.bytes.by_key {
        if let Some(key) = patrol.keyspace.recognise(name) {
            let read = FRAMING + name.len() as u64 + value_size(patrol.keyspace, key);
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
