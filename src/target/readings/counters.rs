//! The figures of INFO that only ever rise.

use redis::InfoDict;

/// What hotshard and replicas send to keep watch.
const OWN: [&str; 4] = ["info", "role", "replconf", "psync"];
/// What clients, Sentinels and hotshard all send whatever the load.
const HEARTBEATS: [&str; 4] = ["ping", "publish", "cluster", "config"];

#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub cpu_micros: Option<u64>,
    pub evictions: Option<u64>,
    pub connections: Option<u64>,
    pub bytes_in: Option<u64>,
    pub bytes_out: Option<u64>,
    /// All commands but hotshard's own, and those of them that are no heartbeat.
    pub calls: Option<u64>,
    pub demand: Option<u64>,
    /// The keys that reads looked for.
    pub lookups: Option<u64>,
}

impl Counters {
    pub fn of(info: &InfoDict) -> Self {
        let cpu = info.get::<f64>("used_cpu_sys").zip(info.get::<f64>("used_cpu_user"));
        Self {
            cpu_micros: cpu.map(|(system, user)| ((system + user) * 1e6).round() as u64),
            evictions: info.get("evicted_keys"),
            connections: info.get("total_connections_received"),
            bytes_in: info.get("total_net_input_bytes"),
            bytes_out: info.get("total_net_output_bytes"),
            calls: Some(calls(info, &OWN)),
            demand: Some(calls(info, &[&OWN[..], &HEARTBEATS].concat())),
            lookups: info
                .get("keyspace_hits")
                .zip(info.get("keyspace_misses"))
                .map(|(hits, misses): (u64, u64)| hits + misses),
        }
    }

    /// Joins the counters that both have.
    pub fn with(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        let both = |ours: Option<u64>, theirs: Option<u64>| Some(join(ours?, theirs?));
        Self {
            calls: both(self.calls, other.calls),
            demand: both(self.demand, other.demand),
            lookups: both(self.lookups, other.lookups),
            cpu_micros: both(self.cpu_micros, other.cpu_micros),
            evictions: both(self.evictions, other.evictions),
            connections: both(self.connections, other.connections),
            bytes_in: both(self.bytes_in, other.bytes_in),
            bytes_out: both(self.bytes_out, other.bytes_out),
        }
    }
}

/// The commands that the node has taken. One that it does not know, such as a newer client's
/// CLIENT SETINFO, shows only among its errors.
fn calls(info: &InfoDict, except: &[&str]) -> u64 {
    let known_errors = sum(info, &[], ["rejected_calls", "failed_calls"]);
    let unknown = info.get::<u64>("total_error_replies").unwrap_or(0).saturating_sub(known_errors);
    sum(info, except, ["calls", "rejected_calls"]) + unknown
}

/// Adds up `figures` of lines such as `cmdstat_get:calls=2,rejected_calls=0`.
fn sum(info: &InfoDict, except: &[&str], figures: [&str; 2]) -> u64 {
    let counted = info.keys().filter(|field| {
        let command = field.strip_prefix("cmdstat_").and_then(|name| name.split('|').next());
        command.is_some_and(|command| !except.contains(&command))
    });
    let of_line = |line: String| -> u64 {
        let fields = line.split(',').filter_map(|field| field.split_once('='));
        let wanted = fields.filter(|(name, _)| figures.contains(name));
        wanted.filter_map(|(_, count)| count.parse::<u64>().ok()).sum()
    };
    counted.filter_map(|field| info.get(field)).map(of_line).sum()
}
