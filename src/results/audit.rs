//! What Redis held after a trial, against what callers were told.

use serde::{Deserialize, Serialize};

/// The audit of all `stock` keys: what Redis holds, against what buyers were told.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stock {
    pub units: u64,
    /// Purchases confirmed to buyers, less the unpaid ones that went back on sale.
    pub sold: u64,
    /// Units sold beyond those that a key had.
    pub oversold: u64,
    /// Still on sale in Redis.
    pub remaining: u64,
    /// Gone from Redis, yet sold to nobody.
    pub stranded: u64,
    /// Buyers told "sold out" while a unit was certainly neither sold nor being bought.
    pub false_sellouts: u64,
    /// Attempts to take units that got no answer.
    pub unknown: u64,
    /// Confirmed purchases that Redis's balance does not show.
    pub lost_writes: u64,
    /// Units that a retried purchase took beyond its one.
    #[serde(default)]
    pub doubled_writes: u64,
    /// Unpaid units that went back on sale.
    pub returned: u64,
}

/// The audit of all `counter` keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    pub acknowledged: u64,
    /// The sum of the counters in Redis.
    pub stored: u64,
    /// Increments that got no answer.
    pub unknown: u64,
    /// Part of `unknown`: those that would, if they ran, apply their request a second time.
    #[serde(default)]
    pub repeated: u64,
    /// Acknowledged increments that Redis does not show.
    pub lost_writes: u64,
    /// Increments that a retried request made beyond its one.
    #[serde(default)]
    pub doubled_writes: u64,
}

impl Stock {
    pub(super) fn add(&mut self, other: &Self) {
        self.units += other.units;
        self.sold += other.sold;
        self.oversold += other.oversold;
        self.remaining += other.remaining;
        self.stranded += other.stranded;
        self.false_sellouts += other.false_sellouts;
        self.unknown += other.unknown;
        self.lost_writes += other.lost_writes;
        self.doubled_writes += other.doubled_writes;
        self.returned += other.returned;
    }
}

impl Counters {
    /// Takes what Redis holds, and works out the fewest lost and doubled writes that explain it.
    /// Unless a real service may have retried on its own, only known repeats can be doubled.
    pub(crate) fn compare_with(&mut self, stored: u64, by_service: bool) {
        let in_doubt = self.unknown.saturating_sub(self.repeated);
        let extra = stored.saturating_sub(self.acknowledged).saturating_sub(in_doubt);
        self.stored = stored;
        self.lost_writes = self.acknowledged.saturating_sub(stored);
        self.doubled_writes = if by_service { extra } else { extra.min(self.repeated) };
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.acknowledged += other.acknowledged;
        self.stored += other.stored;
        self.repeated += other.repeated;
        self.unknown += other.unknown;
        self.lost_writes += other.lost_writes;
        self.doubled_writes += other.doubled_writes;
    }
}

/// Why the audit could not check some writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unauditable {
    /// Every node of their shard was dead.
    NoLiveCopy,
    /// They were `custom` commands, and may have been lost or repeated.
    Custom,
    /// A service that was running already does not use hotshard's keys.
    OtherKeys,
}
