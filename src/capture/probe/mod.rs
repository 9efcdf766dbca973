//! The questions that detectors and `hotshard scan` put to a real node. None changes its data or
//! its settings, or counts as an access to a key.

mod hotkeys;
mod lfu;
mod monitor;
mod walk;

use std::cell::Cell;
use std::sync::Arc;

pub use hotkeys::{Collection, MOST_KEYS};
pub use lfu::LfuScale;
pub use monitor::MONITOR_BUFFER;
use redis::{Cmd, FromRedisValue, Pipeline, Value};
pub use walk::{Measure, Walk};

use crate::base::Address;
use crate::client::{self, Node};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Redis(#[from] client::Error),
    #[error("{address} has no HOTKEYS, which came with Redis 8.6")]
    NoHotkeys { address: Address },
    #[error(
        "{address} holds somebody else's HOTKEYS collection, and a new one would replace it (if \
         nobody needs it, HOTKEYS STOP and HOTKEYS RESET clear it)"
    )]
    Busy { address: Address },
    #[error("{address} counts no accesses: its maxmemory-policy is {policy}, not an LFU one")]
    NoLfu { address: Address, policy: String },
}

impl Error {
    /// Whether the node is there, but does not offer this.
    pub fn is_unsupported(&self) -> bool {
        match self {
            Self::Redis(error) => error.is_unsupported(),
            _ => true,
        }
    }
}

/// Commands sent to a node, and bytes read from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub commands: u64,
    pub bytes: u64,
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, cost| Self {
            commands: sum.commands + cost.commands,
            bytes: sum.bytes + cost.bytes,
        })
    }
}

pub struct Probe {
    pub node: Arc<Node>,
    cost: Cell<Cost>,
    /// When our last HOTKEYS collection began, which is all that tells it from another's.
    collection: Cell<Option<u64>>,
}

impl Probe {
    pub fn new(node: Arc<Node>) -> Self {
        Self { node, cost: Cell::default(), collection: Cell::default() }
    }

    pub fn cost(&self) -> Cost {
        self.cost.get()
    }

    fn spend(&self, commands: usize, bytes: usize) {
        let more = Cost { commands: commands as u64, bytes: bytes as u64 };
        self.cost.set([self.cost(), more].into_iter().sum());
    }

    async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Error> {
        self.spend(1, 0);
        let reply: Value = self.node.ask(command).await?;
        self.spend(0, wire_size(&reply));
        T::from_redis_value(reply).map_err(|error| self.refused(command, error))
    }

    /// An error is one of the replies, so that it costs no other.
    async fn ask_all(&self, commands: &mut Pipeline) -> Result<Vec<Value>, Error> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        self.spend(commands.len(), 0);
        let replies: Vec<Value> = self.node.ask_all(commands.ignore_errors()).await?;
        self.spend(0, replies.iter().map(wire_size).sum());
        Ok(replies)
    }

    fn refused(&self, command: &Cmd, reason: impl ToString) -> Error {
        let address = self.node.address.clone();
        let command = client::verb(command);
        client::Error::Refused { address, command, reason: reason.to_string() }.into()
    }
}

/// The bytes that `reply` took in RESP2.
pub fn wire_size(reply: &Value) -> usize {
    let header = |number: i64| 3 + itoa::Buffer::new().format(number).len();
    match reply {
        Value::Int(number) => header(*number),
        Value::BulkString(text) => header(text.len() as i64) + text.len() + 2,
        Value::Array(items) => {
            header(items.len() as i64) + items.iter().map(wire_size).sum::<usize>()
        }
        Value::SimpleString(text) => 3 + text.len(),
        Value::ServerError(error) => 4 + error.code().len() + error.details().map_or(0, str::len),
        _ => "+OK\r\n".len(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_counted_at_its_size_on_the_wire() {
        let wire =
            b"*5\r\n$2\r\n17\r\n*2\r\n:-120\r\n$-1\r\n+OK\r\n+string\r\n-ERR no such key\r\n";
        assert_eq!(wire_size(&redis::parse_redis_value(wire).unwrap()), wire.len());
    }
}
