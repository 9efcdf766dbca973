//! YAML to a checked, typed plan.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use bytesize::ByteSize;

/// A part of a whole, from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Share(f64);

impl Share {
    pub const NONE: Self = Self(0.0);
    pub const ALL: Self = Self(1.0);
    pub fn new(fraction: f64) -> Self {
        Self(fraction)
    }
    pub fn fraction(self) -> f64 {
        self.0
    }
}

/// Requests per second, or a multiple of what one node can serve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rate {
    PerSecond(f64),
    OfCapacity(f64),
}

impl Rate {
    /// `capacity` is 1x; a checked plan has one wherever a rate needs it.
    pub fn per_second(self, capacity: Option<f64>) -> f64 {
        match self {
            Self::PerSecond(rate) => rate,
            Self::OfCapacity(times) => times * capacity.expect("an x rate needs a capacity"),
        }
    }
}

/// Text that `Debug`, `Display` and `Serialize` never show.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("***")
    }
}

/// Where a server listens. `Display` and `FromStr`: `host:port`, `[::1]:port` or a socket's path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Address {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "{host}:{port}"),
            Self::Unix(path) => write!(f, "{}", path.display()),
        }
    }
}

/// A Redis URL. `FromStr` parses it; `Display` leaves the password out.
#[derive(Clone, Debug, PartialEq)]
pub struct ServerUrl {
    pub address: Address,
    pub tls: bool,
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub database: u32,
}

/// What a run plays.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The file with the flags applied.
    pub scenario: Scenario,
    /// One per entry of `mitigations` that `--only` kept, times one per value of `--sweep`.
    pub trials: Vec<TrialPlan>,
    /// What the user should be told, such as settings that `--url` replaced.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct TrialPlan {
    /// The scenario with this entry's `set` and the swept value applied.
    pub scenario: Scenario,
    pub mitigation: Mitigation,
    /// The value of `--sweep`, as typed.
    pub swept: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: String,
    pub description: Option<String>,
    pub seed: u64,
    pub redis: Redis,
    pub apps: Apps,
    pub keys: Vec<Group>,
    pub phases: Vec<Phase>,
    pub origin: Option<Origin>,
    pub faults: Vec<Fault>,
    pub mitigations: Vec<Mitigation>,
    pub slo: Option<Slo>,
}

#[derive(Clone, Debug)]
pub struct Redis {
    pub shards: u32,
    pub replicas: u32,
    pub limits: Limits,
    /// Allow-listed names, with values as CONFIG SET wants them.
    pub config: BTreeMap<String, String>,
    /// 1x, in requests per second.
    pub capacity: Option<f64>,
    pub url: Option<ServerUrl>,
    pub prefix: Option<String>,
    pub read_only: bool,
    pub tls: Tls,
    /// From the address that a node announces to the one that reaches it.
    pub address_map: BTreeMap<Address, Address>,
}

/// Per node and second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    pub cpu: Option<Share>,
    pub ops: Option<f64>,
    pub bandwidth: Option<ByteSize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tls {
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Apps {
    pub instances: u32,
    pub connections: u32,
    pub pipeline: u32,
    pub pool_timeout: Duration,
    pub timeout: Duration,
    pub retry: Retry,
    pub workers: Option<u32>,
    pub on_error: OnError,
    pub on_write: OnWrite,
}

/// `attempts` counts the first try, so the default is 1.
#[derive(Clone, Copy, Debug)]
pub struct Retry {
    pub attempts: u32,
    pub backoff: Duration,
}

/// `Origin` is the default, and means `Fail` where there is no origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnError {
    Origin,
    Fail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnWrite {
    Delete,
    Set,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub weight: f64,
    pub pattern: Pattern,
    /// 1 for a pattern with no `$id`; the distinct keys of a trace.
    pub count: u64,
    pub zipf: f64,
    pub trace: Option<Arc<Trace>>,
    pub size: Range<ByteSize>,
    pub writes: Share,
    pub ttl: Option<Duration>,
    /// Preloaded keys all expire one `ttl` after the start, instead of staggered.
    pub expire_together: bool,
    pub preload: Share,
    pub absent: Share,
    pub kind: Kind,
    /// For `stock`: the units of each key.
    pub units: Option<u64>,
    pub unpaid: Option<Unpaid>,
    /// For `custom`. Each command has `$key` as its only key, in second place.
    pub setup: Vec<Vec<String>>,
    pub read: Option<Vec<String>>,
    pub write: Option<Vec<String>>,
}

/// The text around `$id`. With no `$id`, `tail` is `None` and `head` is the one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub head: String,
    pub tail: Option<String>,
}

impl Pattern {
    /// The text in place of `$id` if `name` fits; empty for a pattern with none.
    pub fn id_in<'a>(&self, name: &'a [u8]) -> Option<&'a [u8]> {
        let rest = name.strip_prefix(self.head.as_bytes())?;
        match &self.tail {
            Some(tail) => rest.strip_suffix(tail.as_bytes()).filter(|id| !id.is_empty()),
            None => rest.is_empty().then_some(rest),
        }
    }
}

/// A real key sequence. Each name stands in place of the pattern's `$id`.
#[derive(Debug)]
pub struct Trace {
    pub path: PathBuf,
    /// The distinct keys, most requested first: id N is `names[N - 1]`.
    pub names: Vec<Box<[u8]>>,
    /// How often each of `names` is requested.
    pub hits: Vec<u64>,
    /// The id of each request, in order.
    pub sequence: Vec<u32>,
}

/// One value, or `{min:, max:}`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range<T> {
    pub min: T,
    pub max: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    String,
    Counter,
    Stock,
    Custom,
}

/// A `share` of buyers never pays, and their units go back on sale after `hold`.
#[derive(Clone, Copy, Debug)]
pub struct Unpaid {
    pub share: Share,
    pub hold: Duration,
}

#[derive(Clone, Debug)]
pub struct Phase {
    pub name: String,
    pub duration: Duration,
    pub rate: Pace,
    pub arrivals: Arrivals,
    pub warmup: bool,
    pub hot: Vec<Hot>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Steady(Rate),
    Ramp { from: Rate, to: Rate },
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrivals {
    Poisson,
    Even,
}

/// At most one of `share` and `rate` is set.
#[derive(Clone, Debug)]
pub struct Hot {
    pub key: String,
    pub share: Option<Share>,
    pub rate: Option<Rate>,
    pub size: Option<ByteSize>,
    pub write_every: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub connections: u32,
    /// The model's query time (default 80 to 120 ms); with `url`, padding (default none).
    pub latency: Range<Duration>,
    pub url: Option<Secret>,
    pub timeout: Duration,
    pub late_fill: bool,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub at: Duration,
    /// `for`.
    pub lasts: Option<Duration>,
    pub action: Action,
}

/// `Display` gives the label for charts, such as `kill hot-primary`.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Kill(NodeRef),
    Freeze(NodeRef),
    Failover(NodeRef),
    ReplicationLag(NodeRef),
    MigrateSlot,
    Flush(NodeRef),
    MaxMemory { node: NodeRef, size: ByteSize },
    DeleteBigKey { node: NodeRef, elements: u64, with: Deletion },
    Delay { node: NodeRef, by: Duration, jitter: Duration },
    Partition(NodeRef),
    Expire(Expiring),
    SlowOrigin(f64),
    DropFills(Share),
    RestartApps(Share),
}

/// `Shard` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeRef {
    HotPrimary,
    HotReplica,
    Shard(u32),
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    Del,
    Unlink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiring {
    Hot,
    All,
}

#[derive(Clone, Debug, Default)]
pub struct Mitigation {
    pub name: String,
    /// When its gates switch on.
    pub from: Option<Duration>,
    pub detect: Detect,
    pub edge_cache: Option<EdgeCache>,
    pub l1_cache: Option<L1Cache>,
    pub bloom_filter: Option<BloomFilter>,
    pub single_flight: bool,
    pub rate_limit: Option<RateLimit>,
    pub rebuild: Option<Rebuild>,
    pub ttl_jitter: Option<TtlJitter>,
    pub scattering: Option<Scattering>,
    pub buckets: Option<Buckets>,
    pub split_value: Option<SplitValue>,
    pub purchase: Purchase,
    pub replicas: Option<Replicas>,
    pub circuit_breaker: Option<CircuitBreaker>,
}

#[derive(Clone, Copy, Debug)]
pub struct EdgeCache {
    pub ttl: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct L1Cache {
    pub ttl: Duration,
    pub entries: u32,
    pub admit: Admit,
    pub invalidate: Invalidate,
    pub prewarm: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admit {
    All,
    Hot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invalidate {
    Ttl,
    Pubsub,
    Tracking,
}

#[derive(Clone, Copy, Debug)]
pub struct BloomFilter {
    pub false_positives: Share,
}

/// At least one of `per_key` and `total` is set. `burst` defaults to 20 ms of each rate.
#[derive(Clone, Copy, Debug)]
pub struct RateLimit {
    pub per_key: Option<Rate>,
    pub total: Option<Rate>,
    pub burst: Option<u32>,
    pub max_wait: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rebuild {
    Mutex,
    LogicalExpiry,
    EarlyRefresh,
}

/// The most that is added to a TTL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TtlJitter {
    Fixed(Duration),
    OfTtl(Share),
}

#[derive(Clone, Copy, Debug)]
pub struct Scattering {
    pub copies: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct Buckets {
    pub count: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct SplitValue {
    pub parts: u16,
    pub parts_read: u16,
}

/// `local_quota` alone, or `{local_quota: {batch: 20}}`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purchase {
    Naive,
    #[default]
    Lua,
    LocalQuota {
        batch: u32,
    },
}

/// The lab starts the larger of `per_shard` and `redis.replicas` for each shard.
#[derive(Clone, Copy, Debug)]
pub struct Replicas {
    pub per_shard: u32,
    pub read_from: ReadFrom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadFrom {
    All,
    Replicas,
}

#[derive(Clone, Copy, Debug)]
pub struct CircuitBreaker {
    pub requests: u32,
    pub errors: Share,
    pub sleep: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Detect {
    #[default]
    Known,
    Client {
        threshold: Threshold,
        scope: Scope,
        report_every: Duration,
    },
    Proxy(Threshold),
    Monitor(Threshold),
    Lfu(Threshold),
    Server(Threshold),
}

/// A key is hot above `hits` (default 100) per `window` (default 1s).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Threshold {
    pub hits: u32,
    pub window: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    App,
    Fleet,
}

#[derive(Clone, Debug)]
pub struct Slo {
    pub success: Option<Share>,
    pub p50: Option<Duration>,
    pub p99: Option<Duration>,
    pub p999: Option<Duration>,
    pub staleness: Option<Duration>,
    pub of: Audience,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    All,
    Hot,
    Bystanders,
}
