//! `failover`: a replica takes its primary's place, as in planned maintenance.

use std::time::Duration;

use redis::cmd;
use tokio::time::{sleep, timeout};

use super::holds::{Hold, Holds};
use super::{Effect, Error, Server};
use crate::client::Node;

/// The servers give a failover five seconds.
const PATIENCE: Duration = Duration::from_secs(6);
const RECHECK: Duration = Duration::from_millis(10);

pub async fn strike(replica: Server<'_>) -> Result<Effect<'_>, Error> {
    let former = replica.primary();
    promote(&replica.node, &former, replica.holds).await?;
    Ok(Effect::reversible(async move { promote(&former, &replica.node, replica.holds).await }))
}

async fn promote(replica: &Node, primary: &Node, holds: &Holds) -> Result<(), Error> {
    // The orderly way needs the primary's help, and then a majority that two shards cannot give.
    let is_silent =
        holds.on(primary.id).iter().any(|hold| matches!(hold, Hold::Dead | Hold::Frozen));
    let promotion = async {
        if !is_silent {
            until(replica, "master_link_status", "up").await?;
        }
        replica
            .ask::<()>(cmd("CLUSTER").arg("FAILOVER").arg(is_silent.then_some("TAKEOVER")))
            .await?;
        until(replica, "role", "master").await
    };
    let too_late = || Error::NotPromoted(replica.address.clone());
    timeout(PATIENCE, promotion).await.map_err(|_| too_late())?
}

async fn until(node: &Node, field: &str, value: &str) -> Result<(), Error> {
    while node.info("replication").await?.get::<String>(field).as_deref() != Some(value) {
        sleep(RECHECK).await;
    }
    Ok(())
}
