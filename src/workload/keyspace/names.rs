//! From a key to its name in Redis, and back.

use super::template::own_name;
use super::{Id, Key, Keyspace, Part, RedisKey, Slot};

impl Keyspace {
    /// Calls `with` on the fragments of a name, which spares joining them on the request path.
    #[inline(always)]
    pub fn spell<T>(&self, redis_key: RedisKey, with: impl FnOnce([&[u8]; 4]) -> T) -> T {
        let (group, template) = &self.groups[redis_key.key.group()];
        let mut digits = itoa::Buffer::new();
        let suffix: &[u8] = match redis_key.part {
            Part::Whole | Part::Piece(_) => b"",
            Part::Lock => b":lock",
            Part::Sales => b":sales",
        };
        let (head, id, tail): (&[u8], &[u8], &[u8]) = match (redis_key.key.id(), redis_key.part) {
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
                (&template.head, id, &template.tail)
            }
            (Id::Absent(number), _) => {
                (&template.head, digits.format(-1 - number as i64).as_bytes(), &template.tail)
            }
        };
        with([head, id, tail, suffix])
    }

    /// The name in Redis.
    pub fn name(&self, redis_key: RedisKey) -> Vec<u8> {
        self.spell(redis_key, |fragments| fragments.concat())
    }

    /// The name as the scenario has it, for people to read.
    pub fn label(&self, key: Key) -> String {
        String::from_utf8_lossy(&self.name(key.at(Part::Whole))[self.prefix.len()..]).into_owned()
    }

    #[inline]
    pub fn slot(&self, redis_key: RedisKey) -> Slot {
        match (redis_key.key.id(), redis_key.part, self.groups[redis_key.key.group()].1.stem) {
            (Id::Hot(index), Part::Whole, _) => self.hot[index].slot,
            (Id::Hot(index), Part::Piece(piece), _) => {
                self.hot[index].piece_slots[usize::from(piece)]
            }
            (Id::Plain(_) | Id::Absent(_), _, Some(stem)) => {
                self.spell(redis_key, |[_, id, tail, suffix]| stem.slot_with([id, tail, suffix]))
            }
            _ => self.spell(redis_key, |fragments| {
                let mut name = smallvec::SmallVec::<u8, 128>::new();
                fragments.into_iter().for_each(|text| name.extend_from_slice_copy(text));
                Slot::of(&name)
            }),
        }
    }

    /// The key that the Redis key `name` holds, or holds a piece of.
    pub fn recognise(&self, name: &[u8]) -> Option<Key> {
        self.hot_by_name.get(name).copied().or_else(|| {
            let name = name.strip_prefix(self.prefix.as_bytes())?;
            self.groups.iter().enumerate().find_map(|(index, (group, template))| {
                Some(self.key(index, template.id_of(group, name)?))
            })
        })
    }

    /// The longest text that starts the name of every value.
    pub fn common_prefix(&self) -> &[u8] {
        let heads = self.groups.iter().map(|(_, template)| template.head.as_slice());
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
