//! Finds a standalone server's replicas, and waits for replicas to catch up.

use std::time::Duration;

use redis::{Value, cmd};

use super::{Error, Node};
use crate::base::Address;

const POLL: Duration = Duration::from_millis(10);

/// Waits until each of `replicas` has reached `primary`'s current offset and is streaming from it.
pub async fn await_replicas(primary: &Node, replicas: &[&Node]) -> Result<(), Error> {
    // A primary lists a replica once its first sync is done.
    let primary_role = async || primary.ask::<(Value, i64, Vec<Value>)>(&cmd("ROLE")).await;
    let (_, written, _) = primary_role().await?;
    for replica in replicas {
        let has_caught_up = |role: ReplicaRole| role.is_connected && role.offset >= written;
        while !(replica.role().await?.is_none_or(has_caught_up)
            && primary_role().await?.2.len() >= replicas.len())
        {
            tokio::time::sleep(POLL).await;
        }
    }
    Ok(())
}

pub struct ReplicaRole {
    pub primary_port: u16,
    is_connected: bool,
    pub offset: i64,
}

pub(super) struct Replica {
    pub address: Address,
    /// False until its first sync is done.
    pub is_online: bool,
}

impl Node {
    /// The replicas that it lists in INFO, which the least ACL allows and ROLE would need more for.
    pub(super) async fn replicas(&self) -> Result<Vec<Replica>, Error> {
        let info = self.info("replication").await?;
        let parse = |line: String| {
            let field = |name: &str| line.split(',').find_map(|field| field.strip_prefix(name));
            let port = field("port=")?.parse().ok()?;
            let address = self.connector.resolve(&self.address, field("ip=")?, port);
            Some(Replica { address, is_online: field("state=") == Some("online") })
        };
        let lines = (0..).map_while(|index| info.get::<String>(&format!("slave{index}")));
        Ok(lines.filter_map(parse).collect())
    }

    /// `None` for a primary.
    pub async fn role(&self) -> Result<Option<ReplicaRole>, Error> {
        let role = redis::from_redis_value::<(Value, Value, u16, String, i64)>(
            self.ask(&cmd("ROLE")).await?,
        );
        Ok(role.ok().map(|(_, _, primary_port, state, offset)| ReplicaRole {
            primary_port,
            is_connected: state == "connected",
            offset,
        }))
    }
}
