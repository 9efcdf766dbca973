//! Key names, slots, layouts and the stamps in values: the only place that spells a key.

mod key;
mod layout;
mod names;
mod slot;
mod stamp;
mod template;
mod text;

use foldhash::HashMap;
pub use key::{Id, Key, Part, RedisKey};
pub use layout::{EvenShards, Layout, SlotMap};
pub use slot::Slot;
pub use stamp::Stamp;
use template::{NameTemplate, own_name};
pub use text::version_in;

use crate::scenario::{Group, HotKey, Kind, Mitigation, Scenario};

/// Every key of one trial.
#[derive(Debug)]
pub struct Keyspace {
    prefix: String,
    channel: String,
    groups: Vec<(Group, NameTemplate)>,
    hot: Vec<HotLayout>,
    /// For each group, the ids within its `count` that are hot, in order, with their keys.
    hot_ids: Vec<Vec<(u64, Key)>>,
    hot_by_name: HashMap<Vec<u8>, Key>,
    has_text_values: bool,
}

#[derive(Debug)]
struct HotLayout {
    key: Key,
    /// Its id, if that lies within its group's `count`.
    id: Option<u64>,
    name: Vec<u8>,
    slot: Slot,
    size: Option<u64>,
    layout: Layout,
    pieces: Vec<Vec<u8>>,
    piece_slots: Vec<Slot>,
}

impl Keyspace {
    pub fn new(
        scenario: &Scenario,
        mitigation: &Mitigation,
        prefix: &str,
        slots: &impl SlotMap,
    ) -> Self {
        let mut keyspace = Self {
            prefix: prefix.into(),
            channel: own_name(prefix, "invalidations"),
            groups: scenario
                .keys
                .iter()
                .map(|group| (group.clone(), NameTemplate::new(prefix, group)))
                .collect(),
            hot: Vec::new(),
            hot_ids: vec![Vec::new(); scenario.keys.len()],
            hot_by_name: HashMap::default(),
            has_text_values: mitigation.service.is_some(),
        };
        for hot in scenario.hot_keys() {
            let name =
                hot.name.map_or_else(|| keyspace.label(keyspace.key(hot.group, 1)), str::to_owned);
            keyspace.add_hot(hot, &name, mitigation, slots);
        }
        keyspace
    }

    fn add_hot(
        &mut self,
        hot: HotKey<'_>,
        name: &str,
        mitigation: &Mitigation,
        slots: &impl SlotMap,
    ) {
        let group = hot.group;
        let size = hot.size.map(|size| size.as_u64());
        let index = self.hot.len();
        let (settings, template) = &self.groups[group];
        let key = Key::new(group, Id::Hot(index));
        let id = template.id_of(settings, name.as_bytes());
        if let Some(id) = id {
            self.hot_ids[group].push((id, key));
            self.hot_ids[group].sort_unstable();
        }
        let layout = Layout::of_hot(settings.kind, mitigation);
        // Each key starts on the shard after the last one's, so leftover pieces spread out too.
        let first = self.hot.iter().map(|hot| hot.pieces.len()).sum();
        let count = if layout.pieces() > 1 { layout.pieces() } else { 0 };
        let pieces = layout::name_pieces(&self.prefix, name, count, first, slots);
        let name = format!("{}{name}", self.prefix).into_bytes();
        self.hot_by_name.extend(pieces.iter().chain([&name]).map(|name| (name.clone(), key)));
        let piece_slots = pieces.iter().map(|piece| Slot::of(piece)).collect();
        let slot = Slot::of(&name);
        self.hot.push(HotLayout { key, id, name, slot, size, layout, pieces, piece_slots });
    }

    /// The key with this id, from 1 to the group's `count`.
    #[inline]
    pub fn key(&self, group: usize, id: u64) -> Key {
        let hot = &self.hot_ids[group];
        match hot.binary_search_by_key(&id, |&(id, _)| id) {
            Ok(found) => hot[found].1,
            Err(_) => Key::new(group, Id::Plain(id)),
        }
    }

    /// The id of `key`, if that lies within its group's `count`.
    pub fn rank(&self, key: Key) -> Option<u64> {
        match key.id() {
            Id::Plain(id) => Some(id),
            Id::Hot(index) => self.hot[index].id,
            Id::Absent(_) => None,
        }
    }

    /// The hot key that the scenario calls `name`.
    pub fn hot_key(&self, name: &str) -> Option<Key> {
        self.hot_by_name.get(format!("{}{name}", self.prefix).as_bytes()).copied()
    }

    /// The keys named under any phase's `hot`; where there is none, the most popular key.
    pub fn hot_keys(&self) -> impl Iterator<Item = Key> {
        self.hot.iter().map(|hot| hot.key)
    }

    pub fn groups(&self) -> impl ExactSizeIterator<Item = &Group> {
        self.groups.iter().map(|(group, _)| group)
    }

    #[inline]
    pub fn group(&self, key: Key) -> &Group {
        &self.groups[key.group()].0
    }

    #[inline]
    pub fn layout(&self, key: Key) -> Layout {
        match key.id() {
            Id::Hot(index) => self.hot[index].layout,
            Id::Plain(_) | Id::Absent(_) => Layout::WHOLE,
        }
    }

    /// The size of the whole value. A key keeps its size within the group's range.
    #[inline]
    pub fn size(&self, key: Key) -> u64 {
        if let Id::Hot(index) = key.id()
            && let Some(size) = self.hot[index].size
        {
            return size;
        }
        let range = self.group(key).size;
        match range.max.as_u64() - range.min.as_u64() {
            0 => range.min.as_u64(),
            spread => range.min.as_u64() + key.digest() % (spread + 1),
        }
    }

    /// The size of each Redis value that holds some of `key`.
    #[inline]
    pub fn piece_size(&self, key: Key) -> u64 {
        match self.layout(key).parts {
            1 => self.size(key),
            parts => self.size(key).div_ceil(parts.into()),
        }
    }

    /// Every key of `group` that exists.
    pub fn keys(&self, group: usize) -> impl Iterator<Item = Key> {
        self.most_popular(group, self.groups[group].0.count)
    }

    /// The keys of `group` that are in Redis when a trial starts: its hot keys, and the most
    /// popular, as in a cache that has been running.
    pub fn preloaded(&self, group: usize) -> impl Iterator<Item = Key> {
        let settings = &self.groups[group].0;
        let any = preload_share(settings) > 0.0;
        self.most_popular(group, preloaded_ids(settings)).take_while(move |_| any)
    }

    #[inline]
    pub fn is_preloaded(&self, key: Key) -> bool {
        match key.id() {
            Id::Plain(id) => id <= preloaded_ids(self.group(key)),
            Id::Hot(_) => preload_share(self.group(key)) > 0.0,
            Id::Absent(_) => false,
        }
    }

    /// The number that a counter, a stock or one of its buckets is loaded with.
    pub fn first_units(&self, RedisKey { key, part }: RedisKey) -> u64 {
        let units = self.group(key).units.unwrap_or(0);
        let buckets = u64::from(self.layout(key).parts);
        match part {
            Part::Piece(bucket) => units / buckets + u64::from(u64::from(bucket) < units % buckets),
            Part::Sales => 0,
            _ => units,
        }
    }

    fn most_popular(&self, group: usize, ids: u64) -> impl Iterator<Item = Key> {
        let plain = (1..=ids).map(move |id| self.key(group, id)).filter(|key| !key.is_hot());
        self.hot_keys().filter(move |key| key.group() == group).chain(plain)
    }
}

/// How many of a group's ids are preloaded.
#[inline]
pub fn preloaded_ids(group: &Group) -> u64 {
    (group.count as f64 * preload_share(group) + 0.5) as u64
}

/// A custom group with no `setup` has nothing to load.
#[inline]
fn preload_share(group: &Group) -> f64 {
    if group.kind == Kind::Custom && group.setup.is_empty() {
        0.0
    } else {
        group.preload.fraction()
    }
}

#[cfg(test)]
pub(crate) mod tests;
