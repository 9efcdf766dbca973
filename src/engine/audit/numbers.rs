//! The audit of stock and counters.

use foldhash::HashMap;

use super::copies::{Head, LiveCopies};
use crate::client;
use crate::engine::context::WorkerContext;
use crate::engine::ledger::Account;
use crate::results::{Counters, Stock};
use crate::scenario::{Kind, Purchase, Scenario};
use crate::workload::keyspace::{Key, Keyspace, RedisKey};

pub struct Balances(HashMap<Key, Balance>);

#[derive(Clone, Copy, Default)]
struct Balance {
    /// The sum of the key's buckets.
    held: i64,
    /// The units that its missing buckets began with. Those buckets show no purchase.
    missing: u64,
}

pub fn keys_of(keyspace: &Keyspace, kind: Kind) -> impl Iterator<Item = Key> {
    let groups = keyspace.groups().enumerate().filter(move |(_, group)| group.kind == kind);
    groups.flat_map(|(index, _)| keyspace.keys(index))
}

impl Balances {
    pub async fn read(
        copies: &LiveCopies<'_>,
        keyspace: &Keyspace,
        keys: &[Key],
    ) -> Result<Self, client::Error> {
        let mut balances = HashMap::<Key, Balance>::default();
        let add = |bucket: RedisKey, head: Option<Head>| match (head, keyspace.first_units(bucket))
        {
            (Some(head), _) => {
                balances.entry(bucket.key).or_default().held += head.number.unwrap_or(0)
            }
            (None, 0) => {}
            (None, units) => balances.entry(bucket.key).or_default().missing += units,
        };
        copies.read(keys, add).await?;
        Ok(Self(balances))
    }

    pub fn stock(
        &self,
        context: &WorkerContext,
        copies: &LiveCopies<'_>,
        purchase: Purchase,
    ) -> Option<Stock> {
        let keyspace = &*context.encoder.keyspace;
        let mut audit: Option<Stock> = None;
        for key in keys_of(keyspace, Kind::Stock).filter(|&key| copies.has(key)) {
            let audit = audit.get_or_insert_default();
            let units = keyspace.group(key).units.unwrap_or(0);
            let Balance { held, missing } = self.of(key);
            let taken = (units - missing) as i64 - held;
            context.ledger.with_account(key, |account| {
                let sold = account.confirmed - account.cancelled;
                let remaining = held.max(0) as u64;
                audit.units += units;
                audit.sold += sold;
                audit.oversold += sold.saturating_sub(units);
                audit.remaining += remaining;
                audit.stranded += units.saturating_sub(sold + remaining);
                audit.lost_writes += sold.saturating_sub_signed(taken);
                audit.doubled_writes +=
                    doubled_purchases(account, taken.max(0) as u64, purchase, &context.scenario)
                        .min(if by_service(context, key) { u64::MAX } else { account.repeated });
                audit.false_sellouts += account.false_sellouts;
                audit.unknown += account.unknown;
                audit.returned += account.returned;
            });
        }
        audit
    }

    /// One slice cannot tell what was lost or doubled, because the others add to the same counters.
    pub fn counters(&self, context: &WorkerContext, copies: &LiveCopies<'_>) -> Option<Counters> {
        let keyspace = &*context.encoder.keyspace;
        let is_audited = |&key: &Key| keyspace.group(key).kind == Kind::Counter && copies.has(key);
        keys_of(keyspace, Kind::Counter).find(is_audited)?;
        let stored = |key: Key| self.of(key).held.max(0) as u64;
        let mut audit = Counters {
            stored: self.0.keys().copied().filter(is_audited).map(stored).sum(),
            ..Counters::default()
        };
        for key in context.ledger.accounts().into_iter().filter(is_audited) {
            let mut part = context.ledger.with_account(key, |account| Counters {
                acknowledged: account.confirmed,
                unknown: account.unknown,
                repeated: account.repeated,
                ..Counters::default()
            });
            if !context.sliced {
                part.compare_with(stored(key), by_service(context, key));
            }
            audit.add(&Counters { stored: 0, ..part });
        }
        Some(audit)
    }

    fn of(&self, key: Key) -> Balance {
        self.0.get(&key).copied().unwrap_or_default()
    }
}

/// Whether a real service writes `key`, and so may retry unseen.
fn by_service(context: &WorkerContext, key: Key) -> bool {
    !context.sites.is_empty() && context.encoder.keyspace.group(key).route(true).is_some()
}

/// The fewest repeats that can explain the units that were `taken` from Redis.
fn doubled_purchases(
    account: &Account,
    taken: u64,
    purchase: Purchase,
    scenario: &Scenario,
) -> u64 {
    let batch = match purchase {
        Purchase::LocalQuota { batch } => u64::from(batch),
        Purchase::Naive | Purchase::Lua => 1,
    };
    // An app may end with the rest of a batch that it never gave back.
    let lives = 1 + scenario.fault_needs().filter(|needs| needs.reconnects).count() as u64;
    let in_apps = u64::from(scenario.apps.instances) * lives * (batch - 1);
    let explained = account.confirmed - account.returned + account.in_doubt() * batch + in_apps;
    taken.saturating_sub(explained).div_ceil(batch)
}
