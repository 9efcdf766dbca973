//! Every acknowledged write, shared by all workers. Reads and the audit are checked against it.
//!
//! A read that returns write A is stale if some write B began after A was acknowledged, and B was
//! acknowledged before the read began.

mod account;
mod history;
mod versions;

use std::num::NonZeroU64;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub use account::Account;
use foldhash::HashMap;
use history::History;
use versions::Versions;

use crate::app::{Outcome, Served, Timings};
use crate::base::runtime::CachedInstant;
use crate::scenario::{Kind, Scenario};
use crate::workload::keyspace::{Key, Keyspace};

/// Enough that workers seldom contend, and that no map is slow to grow.
const STRIPES: usize = 256;

pub struct Ledger {
    keyspace: Arc<Keyspace>,
    /// By group: whether it is ever written. If not, its reads skip the ledger.
    written: Vec<bool>,
    stripes: Vec<Mutex<Stripe>>,
}

#[derive(Default)]
struct Stripe {
    strings: HashMap<Key, Versions>,
    accounts: HashMap<Key, Account>,
}

/// A write that has begun.
#[derive(Clone, Copy, Debug)]
pub struct PendingWrite {
    /// Used only for strings.
    pub version: NonZeroU64,
    /// For a string, the versions that it will supersede; for stock, the units returned so far.
    before: u64,
}

impl Ledger {
    pub fn new(scenario: &Scenario, keyspace: Arc<Keyspace>) -> Self {
        let mut written: Vec<_> =
            scenario.keys.iter().map(|group| group.writes.fraction() > 0.0).collect();
        let scheduled = scenario
            .phases
            .iter()
            .flat_map(|phase| &phase.hot)
            .filter(|hot| hot.write_every.is_some());
        scheduled
            .filter_map(|hot| keyspace.hot_key(&hot.key))
            .for_each(|key| written[key.group()] = true);
        Self { keyspace, written, stripes: (0..STRIPES).map(|_| Mutex::default()).collect() }
    }

    pub fn begin(&self, key: Key) -> PendingWrite {
        match self.keyspace.group(key).kind {
            Kind::String => {
                let (version, before) = self.stripe(key).strings.entry(key).or_default().begin();
                PendingWrite {
                    version: NonZeroU64::new(version).expect("versions count from 1"),
                    before,
                }
            }
            Kind::Counter | Kind::Stock => self.with_account(key, |account| {
                account.in_flight += 1;
                PendingWrite { version: NonZeroU64::MIN, before: account.returned }
            }),
            Kind::Custom => PendingWrite { version: NonZeroU64::MIN, before: 0 },
        }
    }

    pub fn end(
        &self,
        key: Key,
        write: PendingWrite,
        outcome: Outcome,
        timings: &Timings,
        now: CachedInstant,
    ) {
        let group = self.keyspace.group(key);
        match group.kind {
            Kind::String => {
                let mut stripe = self.stripe(key);
                let versions = stripe.strings.entry(key).or_default();
                match outcome {
                    Ok(_) => versions.acknowledge(write.version.get(), write.before, now),
                    Err(error) => {
                        versions.abandon(write.version.get(), error.may_have_written(timings))
                    }
                }
            }
            Kind::Counter | Kind::Stock => self.with_account(key, |account| {
                account.in_flight -= 1;
                account.unknown += u64::from(timings.unknown);
                match outcome {
                    Ok(Served::SoldOut) => account.sold_out(group.units.unwrap_or(0), write.before),
                    Ok(_) => {
                        account.confirmed += 1;
                        account.history.supersede(account.confirmed, now);
                    }
                    Err(_) => {}
                }
            }),
            Kind::Custom => {}
        }
    }

    /// How old `version` was when its read began, if it was stale.
    #[inline]
    pub fn age(&self, key: Key, version: u64, began: CachedInstant) -> Option<Duration> {
        if !self.written[key.group()] {
            return None;
        }
        let superseded = match self.keyspace.group(key).kind {
            Kind::String => self.stripe(key).strings.get_mut(&key)?.superseded(version, began),
            Kind::Counter | Kind::Stock => {
                let mut stripe = self.stripe(key);
                let account = stripe.accounts.get_mut(&key)?;
                // Each returned unit raises the balance, which hides one sale.
                account.history.superseded(version + account.cancelled, began)
            }
            Kind::Custom => None,
        };
        superseded.map(|at| began - at)
    }

    pub fn with_account<T>(&self, key: Key, act: impl FnOnce(&mut Account) -> T) -> T {
        act(self.stripe(key).accounts.entry(key).or_default())
    }

    /// The counter and stock keys that were written.
    pub fn accounts(&self) -> Vec<Key> {
        self.stripes
            .iter()
            .flat_map(|stripe| lock(stripe).accounts.keys().copied().collect::<Vec<_>>())
            .collect()
    }

    #[inline]
    fn stripe(&self, key: Key) -> MutexGuard<'_, Stripe> {
        lock(&self.stripes[key.row() as usize % STRIPES])
    }
}

#[inline]
fn lock(stripe: &Mutex<Stripe>) -> MutexGuard<'_, Stripe> {
    stripe.lock().expect("nothing panics while it holds the ledger")
}
