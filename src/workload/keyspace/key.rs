//! Keys as numbers, so that a request carries no text.

use crate::base::hash;

/// A key as the user's service knows it, whatever its layout in Redis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(u64);

/// Which key of its group a [`Key`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Id {
    /// From 1 to the group's `count`.
    Plain(u64),
    /// An index into the keyspace's hot keys.
    Hot(usize),
    /// One that exists nowhere.
    Absent(u64),
}

const NUMBER_BITS: u32 = 54;
const ROW_BITS: u32 = NUMBER_BITS + 2;

impl Key {
    #[inline]
    pub(super) fn new(group: usize, id: Id) -> Self {
        let (class, number) = match id {
            Id::Plain(number) => (0, number),
            Id::Hot(index) => (1, index as u64),
            Id::Absent(number) => (2, number),
        };
        Self((group as u64) << ROW_BITS | class << NUMBER_BITS | number)
    }

    /// One of 2^32 keys that exist nowhere.
    pub fn absent(group: usize, number: u32) -> Self {
        Self::new(group, Id::Absent(number.into()))
    }

    #[inline]
    pub fn group(self) -> usize {
        (self.0 >> ROW_BITS) as usize
    }

    #[inline]
    pub fn id(self) -> Id {
        let number = self.0 & ((1 << NUMBER_BITS) - 1);
        match self.row() >> NUMBER_BITS {
            0 => Id::Plain(number),
            1 => Id::Hot(number as usize),
            _ => Id::Absent(number),
        }
    }

    #[inline]
    pub fn is_hot(self) -> bool {
        matches!(self.id(), Id::Hot(_))
    }

    pub fn exists(self) -> bool {
        !matches!(self.id(), Id::Absent(_))
    }

    /// A number that is unique within the group, and is the id itself for a plain key.
    #[inline]
    pub fn row(self) -> u64 {
        self.0 & ((1 << ROW_BITS) - 1)
    }

    /// The key's bits, mixed in the same way in every run.
    #[inline]
    pub fn digest(self) -> u64 {
        hash::with_number(0, self.0)
    }

    #[inline]
    pub fn at(self, part: Part) -> RedisKey {
        RedisKey { key: self, part }
    }
}

/// One key in Redis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RedisKey {
    pub key: Key,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Whole,
    /// A copy, a part or a bucket of a hot key.
    Piece(u16),
    /// Held by whoever rebuilds the value.
    Lock,
    /// Where apps record what they sold from their own quotas.
    Sales,
}
