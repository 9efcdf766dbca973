//! One server, and the questions that are put to it off the request path.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Cmd, FromRedisValue, InfoDict, Pipeline, ProtocolVersion, RedisError,
};

use super::error::verb;
use super::{Connector, Error, Link};
use crate::base::Address;
use crate::scenario::Limits;

/// A node that owes an answer, and has sent nothing for this long, is given up on.
pub const LONGEST_SILENCE: Duration = Duration::from_secs(6);

/// An index into [`Cluster::nodes`](super::Cluster::nodes).
pub type NodeId = usize;

pub struct Node {
    pub id: NodeId,
    pub address: Address,
    /// From 0, when it was first seen. A node stays in its shard through a failover.
    pub shard: usize,
    /// When it was first seen.
    pub was_primary: bool,
    pub link: Link,
    pub(super) connector: Arc<Connector>,
    admin: Mutex<Option<MultiplexedConnection>>,
    admin_timeout: Option<Duration>,
}

impl Node {
    pub(super) fn new(connector: Arc<Connector>, address: Address, limits: Limits) -> Self {
        Self {
            link: Link::new(limits),
            admin_timeout: Some(LONGEST_SILENCE),
            ..Self::alone(connector, address)
        }
    }

    /// A node that belongs to no cluster, and whose answers are awaited however long they take.
    pub fn alone(connector: Arc<Connector>, address: Address) -> Self {
        let link = Link::new(Limits::default());
        let admin = Mutex::default();
        Self {
            id: 0,
            address,
            shard: 0,
            was_primary: true,
            link,
            connector,
            admin,
            admin_timeout: None,
        }
    }

    pub fn connector(&self) -> &Connector {
        &self.connector
    }

    /// What a new connection adds to its demand.
    pub fn connection_demand(&self) -> u64 {
        self.link.connection_demand(self.connector.url().tls)
    }

    /// Runs one command, bypassing the link.
    pub async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Error> {
        let answer = command.query_async(&mut self.admin().await?).await;
        answer.map_err(|error| self.failed(command, &error))
    }

    /// Runs several commands in one round trip, bypassing the link.
    pub async fn ask_all<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, Error> {
        let answer = commands.query_async(&mut self.admin().await?).await;
        answer
            .map_err(|error| self.failed(commands.cmd_iter().next().unwrap_or(&Cmd::new()), &error))
    }

    pub async fn info(&self, section: &str) -> Result<InfoDict, Error> {
        self.ask(redis::cmd("INFO").arg(section)).await
    }

    /// Makes the next question open a new connection, as it must after the server has restarted.
    pub fn hang_up(&self) {
        *self.connection() = None;
    }

    async fn admin(&self) -> Result<MultiplexedConnection, Error> {
        if let Some(connection) = self.connection().clone() {
            return Ok(connection);
        }
        let config = AsyncConnectionConfig::new().set_response_timeout(self.admin_timeout);
        let opened =
            self.connector.open_multiplexed(&self.address, ProtocolVersion::RESP2, config).await?;
        Ok(self.connection().insert(opened).clone())
    }

    fn connection(&self) -> MutexGuard<'_, Option<MultiplexedConnection>> {
        self.admin.lock().expect("nothing panics while it holds the connection")
    }

    pub(super) fn failed(&self, command: &Cmd, error: &RedisError) -> Error {
        let address = self.address.clone();
        let command = verb(command);
        let servers_words = error.code().zip(error.detail());
        let reason = servers_words
            .map_or_else(|| error.to_string(), |(code, text)| format!("{code} {text}"));
        if error.is_io_error() {
            self.hang_up();
            Error::Unanswered { address, command, reason }
        } else {
            Error::Refused { address, command, reason }
        }
    }
}
