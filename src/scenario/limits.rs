//! The stated limits: far above real use, and low enough that a mistake is refused at once.

use std::time::Duration;

use bytesize::ByteSize;

pub const FILE_SIZE: ByteSize = ByteSize::mib(1);
pub const NESTING: usize = 32;
/// Values in a file, once its aliases are expanded.
pub const VALUES: usize = 100_000;
/// Text in a file, once its aliases are expanded.
pub const EXPANDED_SIZE: ByteSize = ByteSize::mib(4);
pub const NAME_LENGTH: usize = 100;

pub const SHARDS: u32 = 128;
pub const REPLICAS: u32 = 8;
pub const NODES: u32 = 256;

pub const APPS: u32 = 10_000;
/// To one node from all apps; also to the origin.
pub const CONNECTIONS: u32 = 100_000;
pub const PIPELINE: u32 = 10_000;
pub const ATTEMPTS: u32 = 100;
pub const HANDSHAKE: u32 = 20;
/// How long after the last phase a request may still be answered, whatever its timeouts.
pub const DRAIN: Duration = Duration::from_secs(20);

pub const GROUPS: usize = 200;
/// Per group. Ids pass through an `f64`, so they and the absent ones must stay below 2^53.
pub const KEYS: u64 = 1_000_000_000_000;
pub const HOT_KEYS: usize = 1000;
/// The audit reads every one of them.
pub const STOCK_KEYS: u64 = 1_000_000;
/// Lua counts in doubles.
pub const UNITS: u64 = 1_000_000_000_000;
pub const BLOOM_FILTER_KEYS: u64 = 100_000_000;
pub const ZIPF: f64 = 100.0;
/// Each value carries a version stamp.
pub const MIN_VALUE_SIZE: ByteSize = ByteSize::b(8);
/// Redis's own limit.
pub const VALUE_SIZE: ByteSize = ByteSize::mib(512);
/// The keys that a layout makes of one hot key: copies times parts, or buckets.
pub const PIECES: u32 = 1024;
pub const L1_ENTRIES: u32 = 100_000_000;

/// The rows that one trial puts into a real origin.
pub const ORIGIN_ROWS: u64 = 10_000_000;

pub const PHASES: usize = 1000;
pub const FAULTS: usize = 1000;
pub const BIG_KEY_ELEMENTS: u64 = 100_000_000;
pub const SLOWDOWN: f64 = 10_000.0;
pub const TRIALS: usize = 200;
/// Of all phases together.
pub const DURATION: Duration = Duration::from_hours(24);
/// Requests per second.
pub const RATE: f64 = 100_000_000.0;
/// An `x` rate.
pub const MULTIPLE: f64 = 10_000.0;

pub const TRACE_REQUESTS: usize = 100_000_000;
pub const TRACE_KEYS: usize = 10_000_000;
pub const TRACE_SIZE: ByteSize = ByteSize::gib(16);
/// The distinct keys of a trace, which are held in memory.
pub const TRACE_NAMES_SIZE: ByteSize = ByteSize::gib(1);
