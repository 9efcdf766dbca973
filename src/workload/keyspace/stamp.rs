//! The first bytes of every string value, which tell a reader what it got.

use std::time::Duration;

/// Five bytes of version, then three of expiry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(u64);

const VERSION_BITS: u32 = 40;
const LATEST: u128 = (1 << (u64::BITS - VERSION_BITS)) - 1;
/// Three bytes of these last 46 hours, which is longer than any trial.
const EXPIRY_UNIT: Duration = Duration::from_millis(10);

impl Stamp {
    pub const SIZE: usize = 8;
    /// Writing [`Self::LONG_EXPIRED`] at this offset expires a value and keeps its version.
    pub const EXPIRY_OFFSET: usize = VERSION_BITS as usize / 8;
    pub const LONG_EXPIRED: [u8; 3] = [1, 0, 0];

    /// `version` is 0 for what was preloaded; `expires` counts from the start of the trial.
    #[inline]
    pub fn new(version: u64, expires: Option<Duration>) -> Self {
        let units = |at: Duration| (at.as_nanos() / EXPIRY_UNIT.as_nanos() + 1).min(LATEST) as u64;
        Self(expires.map_or(0, units) << VERSION_BITS | version)
    }

    #[inline]
    pub fn version(self) -> u64 {
        self.0 & ((1 << VERSION_BITS) - 1)
    }

    pub fn expires(self) -> Option<Duration> {
        ((self.0 >> VERSION_BITS) as u32).checked_sub(1).map(|units| EXPIRY_UNIT * units)
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        self.0.to_le_bytes()
    }

    /// The stamp of a value that starts with `head`.
    #[inline]
    pub fn read(head: &[u8]) -> Self {
        head.first_chunk().map_or_else(Self::default, |bytes| Self(u64::from_le_bytes(*bytes)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_survives_its_bytes() {
        for expires in [None, Some(Duration::ZERO), Some(Duration::from_secs(86_400))] {
            let stamp = Stamp::read(&Stamp::new(1 << 39, expires).to_bytes());
            assert_eq!((stamp.version(), stamp.expires()), (1 << 39, expires));
        }
    }

    #[test]
    fn expiring_in_place_keeps_the_version() {
        let mut bytes = Stamp::new(42, Some(Duration::from_secs(60))).to_bytes();
        bytes[Stamp::EXPIRY_OFFSET..].copy_from_slice(&Stamp::LONG_EXPIRED);
        assert_eq!(Stamp::read(&bytes), Stamp::new(42, Some(Duration::ZERO)));
    }
}
