//! The one pass over the requests.

use super::census::{Census, Counts, Key, NAME_LENGTH};
use super::timeline::Timeline;
use crate::base::{add_each, hash};
use crate::logs::{Format, Request};

const SECOND: u64 = 1_000_000;
/// A list of keys has no times, so it is given this rate.
pub const ASSUMED_RATE: u64 = 10_000;
/// A longer silence is taken for a break between two captures, and shortened to this.
const LONGEST_SILENCE: u64 = 60 * SECOND;
/// So many writes with no read between them are a load or a clean-up, and not traffic...
const BULK: usize = 100;
/// ...unless the rest is so full of writes that chance would make such runs.
const MOSTLY_WRITES: f64 = 0.75;

/// All that is kept of the logs.
pub struct LogSummary {
    pub format: Format,
    pub keys: Vec<Key>,
    /// False if `keys` is a sample.
    pub is_exact: bool,
    pub timeline: Timeline,
    /// From the first request to the end of the last, in microseconds.
    pub span: u64,
    /// The writes in bulk, which `keys` and `timeline` leave out.
    pub left_out: u64,
    pub has_shortened_silence: bool,
}

/// A request, at a time from the start of the log.
#[derive(Clone, Copy)]
struct Seen {
    micros: u64,
    hash: u64,
    writes: bool,
    size: Option<u64>,
}

pub struct Reader {
    format: Format,
    census: Census,
    timeline: Timeline,
    requests: u64,
    reads: u64,
    /// The log's time that counts as zero, and the latest time since.
    time_zero: Option<u64>,
    latest: u64,
    has_shortened_silence: bool,
    /// The writes since the last read, and those of them that may yet turn out to be in bulk.
    run: usize,
    held: Vec<(Seen, usize)>,
    held_names: Vec<u8>,
}

/// How finely the format tells the time, in microseconds, and the narrowest useful slot.
fn resolution(format: Format) -> (u64, u64) {
    match format {
        Format::Monitor => (1, 1000),
        Format::Twitter => (SECOND, SECOND),
        Format::Keys => (SECOND / ASSUMED_RATE, 1000),
    }
}

impl Reader {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            census: Census::new(),
            timeline: Timeline::new(resolution(format).1),
            requests: 0,
            reads: 0,
            time_zero: None,
            latest: 0,
            has_shortened_silence: false,
            run: 0,
            held: Vec::new(),
            held_names: Vec::new(),
        }
    }

    pub fn add(&mut self, request: Request<'_>) {
        let Request { key, writes, size, .. } = request;
        let seen = Seen { micros: self.elapsed(&request), hash: hash::of_bytes(key), writes, size };
        self.requests += 1;
        self.reads += u64::from(!writes);
        self.run = if writes { self.run + 1 } else { 0 };
        if (1..BULK).contains(&self.run) {
            self.held_names.extend_from_slice(&key[..key.len().min(NAME_LENGTH)]);
            self.held.push((seen, self.held_names.len()));
        } else {
            self.release(writes);
            self.count(seen, key, writes);
        }
    }

    fn elapsed(&mut self, request: &Request<'_>) -> u64 {
        let time = match self.format {
            Format::Keys => self.requests * (SECOND / ASSUMED_RATE),
            _ => request.time.as_micros().try_into().unwrap_or(u64::MAX),
        };
        let time_zero = self.time_zero.get_or_insert(time);
        let mut elapsed = time.saturating_sub(*time_zero);
        // Going back is no reason to start afresh: it may be the next node's log, joined by `cat`.
        if elapsed > self.latest + LONGEST_SILENCE {
            elapsed = self.latest + LONGEST_SILENCE;
            *time_zero = time - elapsed;
            self.has_shortened_silence = true;
        }
        self.latest = self.latest.max(elapsed);
        elapsed
    }

    fn release(&mut self, in_bulk: bool) {
        if self.held.is_empty() {
            return;
        }
        let mut held = std::mem::take(&mut self.held);
        let mut names = std::mem::take(&mut self.held_names);
        let mut start = 0;
        for (seen, end) in held.drain(..) {
            self.count(seen, &names[start..end], in_bulk);
            start = end;
        }
        names.clear();
        (self.held, self.held_names) = (held, names);
    }

    fn count(&mut self, seen: Seen, name: &[u8], in_bulk: bool) {
        let mut uncounted = Counts::default();
        let counts = self.census.counts_of(seen.hash, name).unwrap_or(&mut uncounted);
        counts.requests += 1;
        counts.writes += u64::from(seen.writes);
        if let Some(size) = seen.size {
            counts.size = size.clamp(1, u32::MAX.into()) as u32;
        }
        if in_bulk {
            counts.in_bulk = counts.in_bulk.saturating_add(1);
            self.timeline.add_in_bulk(seen.micros);
        } else {
            self.timeline.add(seen.micros, seen.hash, &mut counts.recent);
        }
    }

    /// `None` if there was no request.
    pub fn finish(mut self) -> Option<LogSummary> {
        self.release(false);
        self.time_zero?;
        let Self { census, mut timeline, .. } = self;
        let is_exact = census.is_exact();
        let mut keys = census.into_keys();
        let mut left_out: u64 = timeline.in_bulk.iter().sum();
        let rest = (self.requests - left_out) as f64;
        // A few stray reads do not make a log of writes into a load followed by traffic.
        if self.reads >= BULK as u64 && (self.reads as f64) > (1.0 - MOSTLY_WRITES) * rest {
            for Key { counts, .. } in &mut keys {
                counts.requests -= u64::from(counts.in_bulk);
                counts.writes -= u64::from(counts.in_bulk);
            }
        } else {
            left_out = 0;
            keys.iter_mut().for_each(|key| key.counts.in_bulk = 0);
            add_each(&mut timeline.requests, &timeline.in_bulk, |all, bulk| *all += bulk);
        }
        Some(LogSummary {
            format: self.format,
            keys,
            is_exact,
            timeline,
            span: self.latest + resolution(self.format).0,
            left_out,
            has_shortened_silence: self.has_shortened_silence,
        })
    }
}
