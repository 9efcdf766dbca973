//! How much more a node can take, going by one reply to INFO.

use redis::InfoDict;

use super::footprint::ShardFootprint;

/// Azure counts these in `maxmemory`, and evicts before it reaches them.
const RESERVES: [&str; 2] = ["maxmemory_reservation", "maxfragmentationmemory_reservation"];
/// A bucket of one of the tables that find a key.
const PER_BUCKET: u64 = 8;

/// The default is that of a node that tells nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Room {
    /// All its bytes, also those that `maxmemory` leaves out, such as the buffers for its replicas.
    pub used: Option<u64>,
    pub free: Free,
    pub evicted_keys: Option<u64>,
    /// The clients that `maxmemory-clients` has closed.
    pub evicted_clients: Option<u64>,
    pub free_clients: Option<u64>,
    /// The part of the replication backlog that writes have yet to fill.
    unfilled_backlog: u64,
    /// The keys of the database, and those of them that expire.
    table_sizes: [u64; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Free {
    /// Until the node evicts keys, or refuses writes.
    BelowLimit(u64),
    /// With no `maxmemory`: on its host. A container may have far less.
    OnHost(u64),
    #[default]
    Unknown,
}

impl Free {
    pub fn bytes(self) -> Option<u64> {
        match self {
            Self::BelowLimit(bytes) | Self::OnHost(bytes) => Some(bytes),
            Self::Unknown => None,
        }
    }
}

impl Room {
    pub fn read(info: &InfoDict, database: u32) -> Self {
        let figure = |name: &str| info.get::<u64>(name);
        let or_zero = |name: &str| figure(name).unwrap_or(0);
        let used = figure("used_memory").filter(|&bytes| bytes > 0);
        let counted = used.map(|bytes| bytes.saturating_sub(or_zero("mem_not_counted_for_evict")));
        let free = match (counted, or_zero("maxmemory"), or_zero("total_system_memory")) {
            (None, ..) | (_, 0, 0) => Free::Unknown,
            (Some(used), 0, host) => {
                Free::OnHost(host.saturating_sub(used.max(or_zero("used_memory_rss"))))
            }
            (Some(used), limit, _) => Free::BelowLimit(
                RESERVES.map(or_zero).into_iter().chain([used]).fold(limit, u64::saturating_sub),
            ),
        };
        let backlog = or_zero("repl_backlog_active").saturating_mul(or_zero("repl_backlog_size"));
        let counts = info.get::<String>(&format!("db{database}")).unwrap_or_default();
        let count = |label: &str| {
            counts.split(',').find_map(|part| part.strip_prefix(label)?.parse::<u32>().ok())
        };
        let clients = figure("maxclients").zip(figure("connected_clients"));
        let others = or_zero("connected_slaves").saturating_add(or_zero("cluster_connections"));
        Self {
            used,
            free,
            evicted_keys: figure("evicted_keys"),
            evicted_clients: figure("evicted_clients"),
            free_clients: clients
                .map(|(most, open)| most.saturating_sub(open).saturating_sub(others)),
            unfilled_backlog: backlog.saturating_sub(or_zero("repl_backlog_histlen")),
            table_sizes: ["keys=", "expires="].map(|label| count(label).unwrap_or(0).into()),
        }
    }

    /// The bytes that a shard's keys take on this node: themselves, the tables that must double to
    /// hold them, and the backlog that their writes fill.
    pub fn taken_by(&self, shard: &ShardFootprint) -> f64 {
        let buckets = |keys: u64| keys.next_power_of_two();
        let tables =
            self.table_sizes.map(|keys| (buckets(keys), buckets(keys + shard.keys as u64)));
        let doubled = tables.into_iter().filter(|(now, then)| then > now);
        let tables: u64 = doubled.map(|(_, then)| then * PER_BUCKET).sum();
        shard.data + tables as f64 + shard.written.min(self.unfilled_backlog as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn room(fields: &str) -> Room {
        Room::read(&InfoDict::new(&fields.replace(' ', "\r\n")), 0)
    }

    #[test]
    fn free_memory_is_what_the_server_tells_less_its_reserves() {
        for (fields, free) in [
            ("used_memory:100 maxmemory:1000 total_system_memory:9000", Free::BelowLimit(900)),
            ("used_memory:1100 maxmemory:1000", Free::BelowLimit(0)),
            (
                "used_memory:100 used_memory_rss:300 maxmemory:0 total_system_memory:9000",
                Free::OnHost(8700),
            ),
            (
                "used_memory:100 maxmemory:1000 maxmemory_reservation:200 maxfragmentationmemory_reservation:300",
                Free::BelowLimit(400),
            ),
            ("used_memory:100", Free::Unknown),
            ("maxmemory:1000", Free::Unknown),
        ] {
            assert_eq!(room(fields).free, free, "{fields}");
        }
    }

    #[test]
    fn a_few_keys_can_double_a_large_table_and_writes_fill_the_backlog() {
        let mut shard = ShardFootprint::default();
        (shard.keys, shard.data, shard.written) = (10.0, 1000.0, 5000.0);
        let taken = |fields: &str| room(fields).taken_by(&shard);
        assert_eq!(taken("db0:keys=1000,expires=100,avg_ttl=0"), 1000.0);
        assert_eq!(taken("db0:keys=1020,expires=100,avg_ttl=0"), 1000.0 + 2048.0 * 8.0);
        let backlog = "repl_backlog_active:1 repl_backlog_size:4000 repl_backlog_histlen:1000";
        assert_eq!(taken(&format!("db0:keys=1000,expires=100 {backlog}")), 4000.0);
    }
}
