//! Values that a real service can read and pass on: text, with the version as one word.

use super::{Key, Keyspace, Part};
use crate::scenario::Template;
use crate::scenario::limits::MIN_VALUE_SIZE;

/// A word starts with a tag of its key, so that one of another key in the same answer is ignored.
const TAG: usize = Template::VERSION_SIZE / 2;

impl Keyspace {
    /// Whether values are text. If not, they start with a [`Stamp`](super::Stamp).
    #[inline]
    pub fn has_text_values(&self) -> bool {
        self.has_text_values
    }

    /// Calls `with` on the text that `key` has in place of `$id`.
    #[inline]
    pub fn with_id<T>(&self, key: Key, with: impl FnOnce(&[u8]) -> T) -> T {
        self.spell(key.at(Part::Whole), |[name, id, ..]| {
            let of_hot = || self.group(key).pattern.id_in(&name[self.prefix.len()..]);
            with(key.is_hot().then(of_hot).flatten().unwrap_or(id))
        })
    }

    /// The group's `value`, or else the version alone, padded if `size` asks for more.
    pub fn text_value(&self, key: Key, version: u64) -> Vec<u8> {
        let word = [tag(key), hex(version as u32)].concat();
        let (group, size) = (self.group(key), self.size(key));
        let mut value = Vec::with_capacity(size as usize);
        let padding = match &group.value {
            Some(template) => {
                self.with_id(key, |id| template.fill(id, &word, &mut value));
                let natural = template.size(group.count).max(MIN_VALUE_SIZE.as_u64());
                (size > natural).then_some(b' ')
            }
            None => {
                value.extend(word);
                Some(b'x')
            }
        };
        padding.into_iter().for_each(|byte| value.resize(value.len().max(size as usize), byte));
        value
    }
}

/// The version of `key` that `text` holds, if any.
pub fn version_in(text: &[u8], key: Key) -> Option<u64> {
    let start = memchr::memmem::find(text, &tag(key))? + TAG;
    u64::from_str_radix(str::from_utf8(text.get(start..start + TAG)?).ok()?, 16).ok()
}

fn tag(key: Key) -> [u8; TAG] {
    let mut tag = hex(key.digest() as u32);
    tag[0] = b'v';
    tag
}

fn hex(number: u32) -> [u8; TAG] {
    std::array::from_fn(|place| b"0123456789abcdef"[(number >> (28 - 4 * place)) as usize & 15])
}
