//! `expire`: cached values reach the end of their TTL, all at once.

use super::{Controls, Effect, Error};
use crate::client::Op;
use crate::keyspace::Key;
use crate::scenario::{Expiring, Kind};

pub async fn strike(controls: &Controls<'_>, which: Expiring) -> Result<Effect<'static>, Error> {
    let Controls { keyspace, batch, logical_expiry, .. } = *controls;
    let keys: Box<dyn Iterator<Item = Key>> = match which {
        Expiring::Hot => Box::new(keyspace.hot_keys()),
        Expiring::All => {
            Box::new((0..keyspace.groups().len()).flat_map(|group| keyspace.keys(group)))
        }
    };
    // Counters and stock live in Redis alone, and nothing would bring them back.
    let cached = keys.filter(|&key| keyspace.group(key).kind == Kind::String);
    let op = if logical_expiry { Op::ExpireStamp } else { Op::Unlink };
    batch
        .send(cached.flat_map(|key| keyspace.layout(key).places(key)).map(|place| op.on(place)))
        .await?;
    Ok(Effect::Done)
}
