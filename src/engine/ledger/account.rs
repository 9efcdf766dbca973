//! What callers were told about one counter or stock key.

use super::History;

#[derive(Debug, Default)]
pub struct Account {
    /// Increments acknowledged, or purchases confirmed.
    pub confirmed: u64,
    pub in_flight: u64,
    /// Commands that got no answer.
    pub unknown: u64,
    /// Unpaid orders whose units are being put back, or have been.
    pub cancelled: u64,
    /// Those that are known to be back on sale.
    pub returned: u64,
    pub false_sellouts: u64,
    /// Its versions are counts of `confirmed`.
    pub(super) history: History,
}

impl Account {
    /// Notes a buyer who was told "sold out". That was false if a unit was neither sold nor being
    /// bought, counting only the units that were back on sale when the buyer began.
    pub(super) fn sold_out(&mut self, units: u64, returned_before: u64) {
        self.false_sellouts += u64::from(self.confirmed + self.in_flight < units + returned_before);
    }
}
