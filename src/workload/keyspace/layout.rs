//! How a hot key is laid out in Redis: `scattering`, `split_value` and `buckets`.

use super::{Key, Part, RedisKey, Slot};
use crate::scenario::{Kind, Mitigation};

/// Which shard owns each slot, as the live cluster has it.
pub trait SlotMap {
    /// The shards that own a slot.
    fn owners(&self) -> Vec<usize>;
    fn shard_of(&self, slot: Slot) -> usize;
}

/// Copies times parts: a reader picks one copy and reads `parts_read` of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub copies: u16,
    /// The parts of a string, or the buckets of a number.
    pub parts: u16,
    pub parts_read: u16,
}

impl Layout {
    pub const WHOLE: Self = Self { copies: 1, parts: 1, parts_read: 1 };

    pub(super) fn of_hot(kind: Kind, mitigation: &Mitigation) -> Self {
        let copies = mitigation.scattering.map_or(1, |scattering| scattering.copies);
        match (kind, mitigation.split_value, mitigation.buckets) {
            (Kind::String, Some(split), _) => {
                Self { copies, parts: split.parts, parts_read: split.parts_read }
            }
            (Kind::String | Kind::Custom, ..) => Self { copies, ..Self::WHOLE },
            (Kind::Counter | Kind::Stock, _, Some(buckets)) => {
                Self { copies: 1, parts: buckets.count, parts_read: buckets.count }
            }
            (Kind::Counter | Kind::Stock, _, None) => Self::WHOLE,
        }
    }

    #[inline]
    pub fn pieces(self) -> u16 {
        self.copies * self.parts
    }

    #[inline]
    pub fn redis_key(self, key: Key, copy: u16, part: u16) -> RedisKey {
        key.at(if self.pieces() == 1 { Part::Whole } else { Part::Piece(copy * self.parts + part) })
    }

    /// Every Redis key that holds some of `key`.
    pub fn redis_keys(self, key: Key) -> impl Iterator<Item = RedisKey> {
        (0..self.pieces()).map(move |piece| self.redis_key(key, 0, piece))
    }
}

/// Names `pieces` pieces so that they go round the shards, from the one numbered `first`.
///
/// Plain suffixes land unevenly, and a hash tag in the name would keep them all on one slot. Only
/// the first tag of a name counts, so each piece gets a tag in front, found by trial.
pub(super) fn name_pieces(
    prefix: &str,
    name: &str,
    pieces: u16,
    first: usize,
    slots: &impl SlotMap,
) -> Vec<Vec<u8>> {
    let owners = slots.owners();
    let mut tags = (Slot::of(name.as_bytes()).index() as u64..).map(|tag| tag.to_string());
    let mut name_piece = |piece: usize| {
        let shard = owners[(first + piece) % owners.len()];
        let tag = tags.find(|tag| slots.shard_of(Slot::of(tag.as_bytes())) == shard);
        format!("{prefix}{{{}}}{name}:{piece}", tag.expect("numbers reach every slot")).into_bytes()
    };
    (0..pieces.into()).map(&mut name_piece).collect()
}

/// Shards that own equal ranges of slots, as the lab's do.
#[derive(Clone, Copy, Debug)]
pub struct EvenShards(pub usize);

impl SlotMap for EvenShards {
    fn owners(&self) -> Vec<usize> {
        (0..self.0).collect()
    }

    /// Rounds as `redis-cli --cluster create` does, so a key lands on the same shard in both.
    fn shard_of(&self, slot: Slot) -> usize {
        ((slot.index() + 1) * self.0 - self.0 / 2 - 1) / Slot::COUNT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_reach_every_shard_evenly_whatever_the_hash_tag() {
        for name in ["stock:10086", "{item:10086}:detail"] {
            let mut held = [0; 8];
            for piece in name_pieces("run:", name, 16, 3, &EvenShards(8)) {
                held[EvenShards(8).shard_of(Slot::of(&piece))] += 1;
            }
            assert_eq!(held, [2; 8], "{name}");
        }
    }
}
