//! `expire`: cached values reach the end of their TTL, all at once.

use super::{Controls, Effect, Error};
use crate::client::{MadeKeys, Op};
use crate::keyspace::{Key, Part, Place};
use crate::scenario::{Expiring, Kind};

pub async fn strike(controls: &Controls<'_>, which: Expiring) -> Result<Effect<'static>, Error> {
    let Controls { keyspace, batch, made, loaded, logical_expiry, .. } = *controls;
    // Counters and stock live in Redis alone, and nothing would bring them back.
    let is_cached = |key: Key| keyspace.group(key).kind == Kind::String;
    let places_of = |key: Key| keyspace.layout(key).places(key);
    let places: Box<dyn Iterator<Item = Place>> = match which {
        Expiring::Hot => Box::new(keyspace.hot_keys().flat_map(places_of)),
        Expiring::All => {
            let groups = (0..keyspace.groups().len()).filter(move |_| loaded);
            let preloaded = groups.flat_map(|group| keyspace.preloaded(group)).flat_map(places_of);
            Box::new(preloaded.chain(made.into_iter().flat_map(MadeKeys::list)))
        }
    };
    let values = places.filter(|place| is_cached(place.key) && place.part != Part::Lock);
    let op = if logical_expiry { Op::ExpireStamp } else { Op::Unlink };
    batch.send(values.map(|place| op.on(place))).await?;
    Ok(Effect::Done)
}
