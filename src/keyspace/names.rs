//! From a key to its name in Redis, and back.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::slot::Stem;
use super::{Id, Key, Keyspace, Part, Place, Slot};
use crate::scenario::Group;

/// What the names of one group share.
#[derive(Debug)]
pub(super) struct Spelling {
    /// The run's prefix, then the pattern up to `$id`.
    head: Vec<u8>,
    tail: Vec<u8>,
    /// Absent if a name may hold a hash tag.
    stem: Option<Stem>,
    traced_ids: OnceLock<HashMap<Box<[u8]>, u64>>,
}

impl Spelling {
    pub fn new(prefix: &str, group: &Group) -> Self {
        let head = format!("{prefix}{}", group.pattern.head).into_bytes();
        let tail = group.pattern.tail.clone().unwrap_or_default().into_bytes();
        let untagged = group.trace.is_none() && !head.contains(&b'{') && !tail.contains(&b'{');
        let stem = untagged.then(|| Stem::new(&head));
        Self { head, tail, stem, traced_ids: OnceLock::new() }
    }

    /// The id, within the group's `count`, that `name` spells without the run's prefix.
    pub fn id_of(&self, group: &Group, name: &[u8]) -> Option<u64> {
        let text = group.pattern.id_in(name)?;
        if let Some(trace) = &group.trace {
            let index = || trace.names.iter().cloned().zip(1..).collect();
            return self.traced_ids.get_or_init(index).get(text).copied();
        }
        match text {
            [] => Some(1),
            [b'1'..=b'9', ..] => {
                str::from_utf8(text).ok()?.parse().ok().filter(|&id| id <= group.count)
            }
            _ => None,
        }
    }
}

impl Keyspace {
    /// Calls `with` on the fragments of a name, which spares joining them on the request path.
    #[inline(always)]
    pub fn spell<T>(&self, place: Place, with: impl FnOnce([&[u8]; 4]) -> T) -> T {
        let (group, spelling) = &self.groups[place.key.group()];
        let mut digits = itoa::Buffer::new();
        let suffix: &[u8] = match place.part {
            Part::Whole | Part::Piece(_) => b"",
            Part::Lock => b":lock",
            Part::Sales => b":sales",
        };
        let (head, id, tail): (&[u8], &[u8], &[u8]) = match (place.key.id(), place.part) {
            (Id::Hot(index), Part::Piece(piece)) => {
                (&self.hot[index].pieces[usize::from(piece)], b"", b"")
            }
            (Id::Hot(index), _) => (&self.hot[index].name, b"", b""),
            (Id::Plain(id), _) => {
                let id: &[u8] = match &group.trace {
                    Some(trace) => &trace.names[id as usize - 1],
                    None if group.pattern.tail.is_none() => b"",
                    None => digits.format(id).as_bytes(),
                };
                (&spelling.head, id, &spelling.tail)
            }
            (Id::Absent(number), _) => {
                (&spelling.head, digits.format(-1 - number as i64).as_bytes(), &spelling.tail)
            }
        };
        with([head, id, tail, suffix])
    }

    /// The name in Redis.
    pub fn name(&self, place: Place) -> Vec<u8> {
        self.spell(place, |fragments| fragments.concat())
    }

    /// The name as the scenario has it, for people to read.
    pub fn label(&self, key: Key) -> String {
        String::from_utf8_lossy(&self.name(key.at(Part::Whole))[self.prefix.len()..]).into_owned()
    }

    #[inline]
    pub fn slot(&self, place: Place) -> Slot {
        match (place.key.id(), place.part, self.groups[place.key.group()].1.stem) {
            (Id::Hot(index), Part::Whole, _) => self.hot[index].slot,
            (Id::Hot(index), Part::Piece(piece), _) => {
                self.hot[index].piece_slots[usize::from(piece)]
            }
            (Id::Plain(_) | Id::Absent(_), _, Some(stem)) => {
                self.spell(place, |[_, id, tail, suffix]| stem.slot_with([id, tail, suffix]))
            }
            _ => self.spell(place, |fragments| {
                let mut name = smallvec::SmallVec::<[u8; 128]>::new();
                fragments.into_iter().for_each(|text| name.extend_from_slice(text));
                Slot::of(&name)
            }),
        }
    }

    /// The key that the Redis key `name` holds, or holds a piece of.
    pub fn recognise(&self, name: &[u8]) -> Option<Key> {
        self.hot_by_name.get(name).copied().or_else(|| {
            let name = name.strip_prefix(self.prefix.as_bytes())?;
            self.groups.iter().enumerate().find_map(|(index, (group, spelling))| {
                Some(self.key(index, spelling.id_of(group, name)?))
            })
        })
    }

    /// The longest text that starts the name of every value.
    pub fn common_prefix(&self) -> &[u8] {
        let heads = self.groups.iter().map(|(_, spelling)| spelling.head.as_slice());
        let names = heads.chain(self.hot_by_name.keys().map(Vec::as_slice));
        names
            .reduce(|common, name| {
                &common[..common.iter().zip(name).take_while(|(a, b)| a == b).count()]
            })
            .unwrap_or_default()
    }

    /// A name under the run's prefix for something that is not one of the scenario's keys.
    pub fn own_name(&self, what: &str) -> String {
        own_name(&self.prefix, what)
    }

    /// Where writers announce the keys that they changed.
    pub fn channel(&self) -> &str {
        &self.channel
    }
}

pub(super) fn own_name(prefix: &str, what: &str) -> String {
    format!("{prefix}~hotshard:{what}")
}
