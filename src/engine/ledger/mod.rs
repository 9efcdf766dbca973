//! Every acknowledged write, shared by all workers. Answers and the audit are checked against it.
//!
//! A read that returns write A is stale if some write B began after A was acknowledged, and B was
//! acknowledged before the read began.

mod account;
mod acknowledged;
mod check;
mod custom;
mod history;
mod versions;

use std::num::NonZeroU64;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub use account::Account;
use acknowledged::Acknowledged;
pub use check::{Check, Wrong};
use custom::{CustomGroup, CustomRead, WrittenKey};
use foldhash::HashMap;
use history::History;
use versions::Versions;

use crate::app::{Found, Outcome, Served, Source, Timings};
use crate::base::runtime::CachedInstant;
use crate::scenario::{Group, Kind, TrialPlan};
use crate::workload::keyspace::{Key, Keyspace};

/// Enough that workers seldom contend, and that no map is slow to grow.
const STRIPES: usize = 256;

pub struct Ledger {
    keyspace: Arc<Keyspace>,
    groups: Vec<GroupLedger>,
    stripes: Vec<Mutex<Stripe>>,
}

struct GroupLedger {
    /// Whether it is ever written. If not, its reads take no lock.
    written: bool,
    /// Whether a read that found a value has anything to check, or to teach.
    checks_values: bool,
    /// Whether Redis alone holds its values, and hotshard put them there.
    can_lose_keys: bool,
    /// Whether a read must find a key that was loaded or written. A real service refills a miss
    /// before it answers.
    must_find_keys: bool,
    custom: Option<CustomGroup>,
}

#[derive(Default)]
struct Stripe {
    strings: HashMap<Key, Versions>,
    accounts: HashMap<Key, Account>,
    customs: HashMap<Key, WrittenKey>,
    custom_writes: CustomWrites,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CustomWrites {
    pub acknowledged: u64,
    /// Those of them that were retried after an attempt that may have run.
    pub repeated: u64,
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
    pub fn new(plan: &TrialPlan, keyspace: Arc<Keyspace>) -> Self {
        let scenario = &plan.scenario;
        let scheduled: Vec<_> = (scenario.phases.iter().flat_map(|phase| &phase.hot))
            .filter(|hot| hot.write_every.is_some())
            .filter_map(|hot| keyspace.hot_key(&hot.key).map(Key::group))
            .collect();
        let group = |(index, group): (usize, &Group)| {
            let written = group.writes.fraction() > 0.0 || scheduled.contains(&index);
            let has_origin = scenario.origin.is_some() && group.kind == Kind::String;
            let is_loaded = !scenario.redis.read_only && plan.shares_keys();
            let can_lose_keys = is_loaded && !has_origin;
            let custom =
                (group.kind == Kind::Custom && can_lose_keys).then(|| CustomGroup::new(group));
            GroupLedger {
                written,
                checks_values: written || custom.is_some(),
                can_lose_keys,
                must_find_keys: can_lose_keys || is_loaded && plan.mitigation.service.is_some(),
                custom,
            }
        };
        Self {
            groups: scenario.keys.iter().enumerate().map(group).collect(),
            keyspace,
            stripes: (0..STRIPES).map(|_| Mutex::default()).collect(),
        }
    }

    pub fn is_written(&self, group: usize) -> bool {
        self.groups[group].written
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
            Kind::Custom => {
                self.stripe(key).customs.entry(key).or_default();
                PendingWrite { version: NonZeroU64::MIN, before: 0 }
            }
        }
    }

    pub fn end(
        &self,
        key: Key,
        write: PendingWrite,
        outcome: Outcome,
        timings: &Timings,
        now: CachedInstant,
    ) -> Check {
        let group = self.keyspace.group(key);
        let mut stripe = self.stripe(key);
        match group.kind {
            Kind::String => {
                let versions = stripe.strings.entry(key).or_default();
                match outcome {
                    Ok(_) => versions.acknowledge(write.version.get(), write.before, now),
                    Err(error) => {
                        versions.abandon(write.version.get(), error.may_have_written(timings))
                    }
                }
            }
            Kind::Counter | Kind::Stock => {
                let account = stripe.accounts.entry(key).or_default();
                account.in_flight -= 1;
                match outcome {
                    Ok(Served::SoldOut) | Err(_) => account.abandon(timings.unknown.into()),
                    Ok(_) => account.confirm(timings.unknown.into(), now),
                }
                if outcome == Ok(Served::SoldOut) {
                    let is_false = account.sold_out(group.units.unwrap_or(0), write.before);
                    return Check::wrong_if(is_false, Wrong::FalseSellOut);
                }
            }
            Kind::Custom if outcome.is_ok() => {
                stripe.custom_writes.acknowledged += 1;
                stripe.custom_writes.repeated += u64::from(self.may_have_repeated(key, timings));
            }
            Kind::Custom => {}
        }
        Check::default()
    }

    /// Checks the answer to a read. `sliced` says that other processes write the same keys.
    #[inline(always)]
    pub fn read(&self, key: Key, found: Found, began: CachedInstant, sliced: bool) -> Check {
        if found.source != Source::Miss && !self.groups[key.group()].checks_values {
            return Check::default();
        }
        self.check_read(key, found, began, sliced)
    }

    /// Whether a later write has replaced this version of a string for certain.
    pub fn is_superseded(&self, key: Key, version: u64) -> bool {
        let mut stripe = self.stripe(key);
        let versions = stripe.strings.get_mut(&key);
        versions.and_then(|it| it.superseded(version, CachedInstant::NEVER)).is_some()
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

    /// The strings with an acknowledged write that Redis alone holds, and that has more than
    /// `margin` of its TTL left.
    pub fn lasting_strings(&self, margin: Duration) -> Vec<Key> {
        let horizon = CachedInstant::now() + margin;
        let lasts = |key: Key, writes: &Acknowledged| {
            let ttl = self.keyspace.group(key).ttl;
            let expired = ttl.map_or(Duration::ZERO, |ttl| horizon - (CachedInstant::ZERO + ttl));
            self.groups[key.group()].can_lose_keys
                && writes.any_after(CachedInstant::ZERO + expired)
        };
        let mut keys = Vec::new();
        for stripe in &self.stripes {
            for (&key, versions) in &lock(stripe).strings {
                keys.extend(lasts(key, &versions.acknowledged).then_some(key));
            }
        }
        keys
    }

    pub fn custom_writes(&self) -> CustomWrites {
        let parts = self.stripes.iter().map(|stripe| lock(stripe).custom_writes);
        parts.fold(CustomWrites::default(), |sum, part| CustomWrites {
            acknowledged: sum.acknowledged + part.acknowledged,
            repeated: sum.repeated + part.repeated,
        })
    }

    #[inline(never)]
    fn check_read(&self, key: Key, found: Found, began: CachedInstant, sliced: bool) -> Check {
        let group = &self.groups[key.group()];
        let is_lost = match (&group.custom, found.version) {
            (Some(_), _) if sliced && group.written => false,
            (Some(custom), _) => {
                let read = CustomRead {
                    source: found.source,
                    began,
                    ended: CachedInstant::recent(),
                    preloaded: self.keyspace.is_preloaded(key),
                    has_copies: self.keyspace.layout(key).copies > 1,
                };
                let mut stripe = group.written.then(|| self.stripe(key));
                custom.is_lost(read, stripe.as_mut().and_then(|it| it.customs.get_mut(&key)))
            }
            (None, Some(version)) if group.written => {
                return self.check_version(key, version, began).unwrap_or_default();
            }
            (None, Some(_)) => false,
            (None, None) => {
                group.must_find_keys
                    && found.source == Source::Miss
                    && (self.keyspace.is_preloaded(key)
                        || group.written && self.was_written(key, began))
            }
        };
        Check::wrong_if(is_lost, Wrong::KeyLost)
    }

    /// `None` for a key that was never written.
    fn check_version(&self, key: Key, version: u64, began: CachedInstant) -> Option<Check> {
        let mut stripe = self.stripe(key);
        let (superseded, follows_write) = match self.keyspace.group(key).kind {
            Kind::String => {
                let versions = stripe.strings.get_mut(&key)?;
                (versions.superseded(version, began), versions.acknowledged.read(began))
            }
            Kind::Counter | Kind::Stock => {
                let account = stripe.accounts.get_mut(&key)?;
                // Each returned unit raises the balance, which hides one sale.
                let superseded = account.history.superseded(version + account.cancelled, began);
                (superseded, account.acknowledged.read(began))
            }
            Kind::Custom => return None,
        };
        Some(Check { wrong: None, stale: superseded.map(|at| began - at), follows_write })
    }

    /// Whether a write of a string or a number was acknowledged before `time`.
    fn was_written(&self, key: Key, time: CachedInstant) -> bool {
        let stripe = self.stripe(key);
        let string = stripe.strings.get(&key).map(|versions| &versions.acknowledged);
        let writes = string.or_else(|| stripe.accounts.get(&key).map(|it| &it.acknowledged));
        writes.is_some_and(|writes| writes.any_before(time))
    }

    /// Whether a failed attempt at a custom write may have run: it got no answer, or it went to
    /// several copies, of which only one need have failed.
    fn may_have_repeated(&self, key: Key, timings: &Timings) -> bool {
        timings.unknown > 0 || timings.retries > 0 && self.keyspace.layout(key).copies > 1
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
