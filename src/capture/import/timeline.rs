//! Requests over time, in all and for each key that was ever busy, in bounded memory.

use std::collections::HashMap;

use foldhash::fast::FixedState;

const SLOTS: usize = 2048;
/// A key is followed from when it has `BUSY` of `WINDOW` requests in a row.
const WINDOW: u64 = 1024;
const BUSY: u8 = 16;
const MOST_FOLLOWED: usize = 1024;

/// A key's requests in the latest window in which it had any.
#[derive(Clone, Copy, Default)]
pub struct Recent {
    window: u32,
    requests: u8,
    is_followed: bool,
}

pub struct Timeline {
    /// Of a slot, in microseconds. It doubles whenever the log outgrows the slots.
    pub width: u64,
    /// The requests in each slot, without those in bulk.
    pub requests: Vec<u64>,
    pub in_bulk: Vec<u64>,
    /// The requests in each slot for the busy keys, by hash.
    pub followed: HashMap<u64, Vec<u64>, FixedState>,
    seen: u64,
}

impl Timeline {
    pub fn new(width: u64) -> Self {
        let (requests, in_bulk) = (vec![0; SLOTS], vec![0; SLOTS]);
        Self { width, requests, in_bulk, followed: HashMap::default(), seen: 0 }
    }

    pub fn add_in_bulk(&mut self, micros: u64) {
        let slot = self.slot_at(micros);
        self.in_bulk[slot] += 1;
    }

    pub fn add(&mut self, micros: u64, hash: u64, recent: &mut Recent) {
        let slot = self.slot_at(micros);
        self.requests[slot] += 1;
        self.seen += 1;
        if recent.is_followed
            && let Some(slots) = self.followed.get_mut(&hash)
        {
            slots[slot] += 1;
            return;
        }
        let window = (self.seen / WINDOW) as u32;
        let before =
            if recent.window == window && !recent.is_followed { recent.requests } else { 0 };
        *recent = Recent { window, requests: before + 1, is_followed: before + 1 == BUSY };
        if recent.is_followed {
            self.follow(hash, slot);
        }
    }

    fn follow(&mut self, hash: u64, slot: usize) {
        if self.followed.len() == MOST_FOLLOWED {
            let busiest = self.busiest(MOST_FOLLOWED / 2);
            self.followed.retain(|hash, _| busiest.contains(hash));
        }
        // The requests that made it busy are counted in the latest slots that can hold them.
        let slots = self.followed.entry(hash).or_insert_with(|| vec![0; SLOTS]);
        let mut left = u64::from(BUSY);
        for (own, all) in slots.iter_mut().zip(&self.requests).take(slot + 1).rev() {
            let counted = left.min(all.saturating_sub(*own));
            *own += counted;
            left -= counted;
        }
    }

    /// The hashes of the most requested of the followed keys.
    pub fn busiest(&self, count: usize) -> Vec<u64> {
        let total = |(&hash, slots): (&u64, &Vec<u64>)| (slots.iter().sum::<u64>(), hash);
        let mut keys: Vec<_> = self.followed.iter().map(total).collect();
        keys.sort_unstable();
        keys.into_iter().rev().take(count).map(|(_, hash)| hash).collect()
    }

    fn slot_at(&mut self, micros: u64) -> usize {
        while micros / self.width >= SLOTS as u64 {
            self.width *= 2;
            let all = [&mut self.requests, &mut self.in_bulk];
            for slots in self.followed.values_mut().chain(all) {
                *slots = slots.chunks(2).map(|pair| pair.iter().sum()).collect();
                slots.resize(SLOTS, 0);
            }
        }
        (micros / self.width) as usize
    }
}
