//! What callers were told about one counter or stock key.

use super::{Acknowledged, History};
use crate::base::runtime::CachedInstant;

#[derive(Debug, Default)]
pub struct Account {
    /// Increments acknowledged, or purchases confirmed.
    pub confirmed: u64,
    pub in_flight: u64,
    /// Commands that got no answer.
    pub unknown: u64,
    /// Part of `unknown`: those that would, if they ran, apply their request a second time.
    pub repeated: u64,
    /// Unpaid orders whose units are being put back, or have been.
    pub cancelled: u64,
    /// Those that are known to be back on sale.
    pub returned: u64,
    pub false_sellouts: u64,
    /// Its versions are counts of `confirmed`.
    pub(super) history: History,
    pub(super) acknowledged: Acknowledged,
}

impl Account {
    /// Requests that ended with no acknowledgement, but may have run.
    pub fn in_doubt(&self) -> u64 {
        self.unknown - self.repeated
    }

    /// Notes a request that was acknowledged after `unknown` attempts with no answer.
    pub(super) fn confirm(&mut self, unknown: u64, now: CachedInstant) {
        self.unknown += unknown;
        self.repeated += unknown;
        self.confirmed += 1;
        self.history.supersede(self.confirmed, now);
        self.acknowledged.note(now);
    }

    /// Notes a request that was not.
    pub(super) fn abandon(&mut self, unknown: u64) {
        self.unknown += unknown;
        self.repeated += unknown.saturating_sub(1);
    }

    /// Notes a buyer who was told "sold out", and returns whether that was false: a unit was
    /// neither sold, nor being bought, nor perhaps taken by an attempt that got no answer. Only the
    /// units that were back on sale when the buyer began count.
    pub(super) fn sold_out(&mut self, units: u64, returned_before: u64) -> bool {
        let is_false = self.confirmed + self.in_flight + self.unknown < units + returned_before;
        self.false_sellouts += u64::from(is_false);
        is_false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_that_an_unanswered_purchase_may_have_taken_makes_no_sell_out_false() {
        let mut account = Account::default();
        account.confirm(0, CachedInstant::ZERO);
        assert!(account.sold_out(2, 0));
        account.abandon(1);
        assert_eq!([0, 1].map(|returned| account.sold_out(2, returned)), [false, true]);
    }

    #[test]
    fn every_unanswered_attempt_is_a_repeat_but_one_of_a_request_that_was_never_acknowledged() {
        let mut account = Account::default();
        account.confirm(2, CachedInstant::ZERO);
        [0, 1, 3].into_iter().for_each(|unknown| account.abandon(unknown));
        assert_eq!((account.unknown, account.repeated, account.in_doubt()), (6, 4, 2));
    }
}
