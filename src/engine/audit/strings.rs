//! The audit of strings that Redis alone holds.

use foldhash::HashSet;

use super::copies::{Head, LiveCopies};
use crate::client;
use crate::engine::context::WorkerContext;
use crate::workload::keyspace::{Key, RedisKey};

/// How many of `keys` no longer show their last acknowledged write, in every piece.
pub async fn lost(
    copies: &LiveCopies<'_>,
    context: &WorkerContext,
    keys: &[Key],
) -> Result<u64, client::Error> {
    let mut lost = HashSet::default();
    let check = |RedisKey { key, .. }, head: Option<Head>| {
        // Each slice numbers its own writes, so there only a missing value is known to be lost.
        let is_old = |head: Head| {
            !context.sliced && head.version.is_some_and(|it| context.ledger.is_superseded(key, it))
        };
        lost.extend(head.is_none_or(is_old).then_some(key));
    };
    copies.read(keys, check).await?;
    Ok(lost.len() as u64)
}
