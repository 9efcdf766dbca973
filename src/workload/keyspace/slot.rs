//! Redis Cluster's hash slots.

use crc16::{State, XMODEM};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(u16);

impl Slot {
    pub const COUNT: usize = 16384;

    /// Only the text in the first braces counts, if there is any.
    pub fn of(name: &[u8]) -> Self {
        let tag = memchr::memchr(b'{', name).and_then(|open| {
            let rest = &name[open + 1..];
            memchr::memchr(b'}', rest).filter(|&close| close > 0).map(|close| &rest[..close])
        });
        Stem::new(tag.unwrap_or(name)).slot_with([])
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// The hash of the start of many names, worked out once. It knows nothing of hash tags.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stem(State<XMODEM>);

impl Stem {
    pub fn new(start: &[u8]) -> Self {
        let mut state = State::new();
        state.update(start);
        Self(state)
    }

    #[inline]
    pub fn slot_with<const N: usize>(mut self, rest: [&[u8]; N]) -> Slot {
        rest.into_iter().for_each(|text| self.0.update(text));
        Slot(self.0.get() % Slot::COUNT as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_follow_the_cluster_specification() {
        for (name, slot) in [
            ("123456789", 12739),
            ("somekey", 11058),
            ("foo{hash_tag}", 2515),
            ("{user1000}.following", 3443),
            ("foo{}{bar}", 8363),
            ("foo{{bar}}zap", 4015),
            ("foo{bar}{zap}", 5061),
        ] {
            assert_eq!(Slot::of(name.as_bytes()).index(), slot, "{name}");
        }
    }
}
