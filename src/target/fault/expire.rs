//! `expire`: cached values reach the end of their TTL, all at once.

use super::context::FaultContext;
use super::{Effect, Error};
use crate::client::{MadeKeys, Op};
use crate::scenario::{Expiring, Kind};
use crate::workload::keyspace::{Key, Part, RedisKey};

pub async fn inject(context: &FaultContext<'_>, which: Expiring) -> Result<Effect<'static>, Error> {
    let FaultContext { keyspace, batch, made, loaded, logical_expiry, .. } = *context;
    // Counters and stock live in Redis alone, and nothing would bring them back.
    let is_cached = |key: Key| keyspace.group(key).kind == Kind::String;
    let redis_keys_of = |key: Key| keyspace.layout(key).redis_keys(key);
    let redis_keys: Box<dyn Iterator<Item = RedisKey>> = match which {
        Expiring::Hot => Box::new(keyspace.hot_keys().flat_map(redis_keys_of)),
        Expiring::All => {
            let groups = (0..keyspace.groups().len()).filter(move |_| loaded);
            let preloaded =
                groups.flat_map(|group| keyspace.preloaded(group)).flat_map(redis_keys_of);
            Box::new(preloaded.chain(made.into_iter().flat_map(MadeKeys::list)))
        }
    };
    let values =
        redis_keys.filter(|redis_key| is_cached(redis_key.key) && redis_key.part != Part::Lock);
    let op = if logical_expiry { Op::ExpireStamp } else { Op::Unlink };
    batch.send(values.map(|redis_key| op.on(redis_key))).await?;
    Ok(Effect::Done)
}
