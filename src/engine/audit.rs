//! After a trial: what Redis really holds, against what callers were told.

use foldhash::HashMap;

use super::context::WorkerContext;
use super::ledger::Ledger;
use crate::client::{self, Batch, Op, Reply};
use crate::results::{Counters, Stock, Warning};
use crate::scenario::Kind;
use crate::workload::keyspace::{Key, Keyspace};

/// The sum of each key's buckets. A key that is missing has none.
type Balances = HashMap<Key, i64>;

#[derive(Clone, Debug, Default)]
pub struct Audit {
    pub stock: Option<Stock>,
    pub counters: Option<Counters>,
    pub lost_values: u64,
    pub warnings: Vec<Warning>,
}

/// In a sliced run only the first slice reads the counters, and it reads all of them.
pub async fn audit(
    batch: &Batch,
    context: &WorkerContext,
    is_first_slice: bool,
) -> Result<Audit, client::Error> {
    let keyspace = &*context.encoder.keyspace;
    let ledger = &context.ledger;
    if context.scenario.redis.read_only {
        return Ok(Audit::default());
    }
    let mut keys: Vec<_> = keys_of(keyspace, Kind::Stock).collect();
    if !context.sliced {
        keys.extend(
            ledger.accounts().into_iter().filter(|&key| keyspace.group(key).kind == Kind::Counter),
        );
    } else if is_first_slice {
        keys.extend(keys_of(keyspace, Kind::Counter));
    }
    let balances = read_balances(batch, keyspace, keys.into_iter()).await?;
    Ok(Audit {
        stock: stock(keyspace, ledger, &balances),
        counters: counters(keyspace, ledger, &balances, context.sliced),
        ..Audit::default()
    })
}

fn keys_of(keyspace: &Keyspace, kind: Kind) -> impl Iterator<Item = Key> {
    let groups = keyspace.groups().enumerate().filter(move |(_, group)| group.kind == kind);
    groups.flat_map(|(index, _)| keyspace.keys(index))
}

async fn read_balances(
    batch: &Batch,
    keyspace: &Keyspace,
    keys: impl Iterator<Item = Key>,
) -> Result<Balances, client::Error> {
    let mut balances = Balances::default();
    let reads = keys
        .flat_map(|key| keyspace.layout(key).redis_keys(key))
        .map(|redis_key| Op::Get.on(redis_key));
    let add = |read: client::Command, reply| {
        if let Reply::Bulk(bulk) = reply {
            *balances.entry(read.redis_key.key).or_default() += bulk.number().unwrap_or(0);
        }
    };
    batch.query(reads, add).await?;
    Ok(balances)
}

fn stock(keyspace: &Keyspace, ledger: &Ledger, balances: &Balances) -> Option<Stock> {
    let mut audit: Option<Stock> = None;
    for key in keys_of(keyspace, Kind::Stock) {
        let audit = audit.get_or_insert_default();
        let units = keyspace.group(key).units.unwrap_or(0);
        let balance = balances.get(&key).copied().unwrap_or(0);
        ledger.with_account(key, |account| {
            let sold = account.confirmed - account.cancelled;
            let remaining = balance.max(0) as u64;
            audit.units += units;
            audit.sold += sold;
            audit.oversold += sold.saturating_sub(units);
            audit.remaining += remaining;
            audit.stranded += units.saturating_sub(sold + remaining);
            audit.lost_writes += sold.saturating_add_signed(balance).saturating_sub(units);
            audit.false_sellouts += account.false_sellouts;
            audit.unknown += account.unknown;
            audit.returned += account.returned;
        });
    }
    audit
}

/// One slice cannot tell what was lost, because the others add to the same counters.
fn counters(
    keyspace: &Keyspace,
    ledger: &Ledger,
    balances: &Balances,
    sliced: bool,
) -> Option<Counters> {
    keys_of(keyspace, Kind::Counter).next()?;
    let is_counter = |key: Key| keyspace.group(key).kind == Kind::Counter;
    let stored = |key: Key| balances.get(&key).map_or(0, |&sum| sum.max(0) as u64);
    let mut audit = Counters {
        stored: balances.keys().copied().filter(|&key| is_counter(key)).map(stored).sum(),
        ..Counters::default()
    };
    for key in ledger.accounts().into_iter().filter(|&key| is_counter(key)) {
        ledger.with_account(key, |account| {
            audit.acknowledged += account.confirmed;
            audit.unknown += account.unknown;
            audit.lost_writes +=
                if sliced { 0 } else { account.confirmed.saturating_sub(stored(key)) };
        });
    }
    Some(audit)
}
