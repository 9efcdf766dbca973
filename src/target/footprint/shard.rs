//! What a trial adds to each node of one shard.

/// What a server holds for an idle connection: its two buffers, and the rest.
const PER_CLIENT: f64 = 48.0 * 1024.0;
/// hotshard's own connections, its scripts, and the server's statistics for each new command.
const OVERHEAD: f64 = 512.0 * 1024.0;
/// A command's or a reply's bytes, beyond the value in it.
const FRAMING: f64 = 64.0;

#[derive(Clone, Debug, Default)]
pub struct ShardFootprint {
    pub keys: f64,
    /// The bytes of those keys, at their largest.
    pub data: f64,
    /// The bytes of all writes, which the replication backlog keeps the last of.
    pub written: f64,
    /// The largest value that is loaded or written.
    largest: f64,
    transfers: Vec<Transfer>,
}

/// Commands of one size.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// Of the value that is sent or read.
    pub bytes: f64,
    pub commands: f64,
    /// How many of them send a value.
    pub writes: f64,
}

impl ShardFootprint {
    /// Counts keys that hold `bytes` each, of which a command sends at most `sent` at once.
    pub(super) fn store(&mut self, keys: f64, bytes: f64, sent: f64) {
        self.keys += keys;
        self.data += keys * bytes;
        self.written += keys * bytes;
        self.largest = self.largest.max(sent);
    }

    pub(super) fn transfer(&mut self, transfer: Transfer) {
        self.written += transfer.writes * (transfer.bytes + 2.0 * FRAMING);
        self.transfers.push(transfer);
    }

    /// The bytes of `clients` connections and of their buffers, when each has `pipeline` of the
    /// largest commands in flight.
    pub fn buffers(&self, clients: u64, pipeline: u32) -> f64 {
        let clients = clients as f64;
        let in_flight = self.largest_first(clients * f64::from(pipeline), |it| it.commands);
        // A query buffer stays as large as the last value that it took.
        let kept = self.largest_first(clients, |it| it.writes);
        OVERHEAD + 2.0 * self.largest + clients * PER_CLIENT + in_flight + kept
    }

    /// The bytes of the largest `most` commands, where each transfer has `count` of them.
    fn largest_first(&self, mut most: f64, count: impl Fn(&Transfer) -> f64) -> f64 {
        let mut transfers = self.transfers.clone();
        transfers.sort_by(|a, b| b.bytes.total_cmp(&a.bytes));
        let take = |transfer: &Transfer| {
            let taken = count(transfer).min(most);
            most -= taken;
            taken * (transfer.bytes + FRAMING)
        };
        transfers.iter().map(take).sum()
    }
}
