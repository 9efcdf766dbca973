//! What the names of one group share, and the names of hotshard's own keys.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::slot::Stem;
use crate::scenario::Group;

/// What the names of one group share.
#[derive(Debug)]
pub(super) struct NameTemplate {
    /// The run's prefix, then the pattern up to `$id`.
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
    /// Absent if a name may hold a hash tag.
    pub stem: Option<Stem>,
    traced_ids: OnceLock<HashMap<Box<[u8]>, u64>>,
}

impl NameTemplate {
    pub fn new(prefix: &str, group: &Group) -> Self {
        let head = format!("{prefix}{}", group.pattern.head).into_bytes();
        let tail = group.pattern.tail.clone().unwrap_or_default().into_bytes();
        let untagged = group.trace.is_none() && !head.contains(&b'{') && !tail.contains(&b'{');
        let stem = untagged.then(|| Stem::new(&head));
        Self { head, tail, stem, traced_ids: OnceLock::new() }
    }

    /// The id, within the group's `count`, that `name` spells without the run's prefix.
    pub fn id_of(&self, group: &Group, name: &[u8]) -> Option<u64> {
        if let Some(trace) = &group.trace {
            let index = || trace.names.iter().cloned().zip(1..).collect();
            return self.traced_ids.get_or_init(index).get(group.pattern.id_in(name)?).copied();
        }
        group.pattern.number_in(name).filter(|&id| id <= group.count)
    }
}

pub(super) fn own_name(prefix: &str, what: &str) -> String {
    format!("{prefix}~hotshard:{what}")
}
