//! Distinguishes a proxy that forwards CLUSTER SLOTS, as Envoy does, from a cluster node.

use std::collections::BTreeSet;

use redis::{Value, cmd};

use super::{Error, Node, Topology};
use crate::workload::keyspace::{Slot, SlotMap};

/// `seed` announced `topology`, and is not in it under the address that we know. That is also true
/// of a node behind a DNS name or a NAT, but only a node redirects, and knows its own id.
///
/// `names` are keys that do not exist, and that this user may read.
pub(super) async fn is_proxy(
    seed: &Node,
    topology: &Topology,
    names: impl Iterator<Item = Vec<u8>>,
) -> Result<bool, Error> {
    let mut tried = BTreeSet::new();
    let mut served = 0;
    for name in names.filter(|name| tried.insert(topology.shard_of(Slot::of(name)))).take(2) {
        match seed.error_code_of(cmd("GET").arg(name)).await?.as_deref() {
            Some("MOVED") => return Ok(false),
            Some(_) => {}
            None => served += 1,
        }
    }
    if served == 2 {
        return Ok(true);
    }
    match seed.error_code_of(cmd("CLUSTER").arg("MYID")).await {
        Ok(code) => Ok(code.is_some_and(|code| code != "NOPERM")),
        Err(error) if error.is_unsupported() => Ok(true),
        Err(error) => Err(error),
    }
}

impl Node {
    async fn error_code_of(&self, command: &redis::Cmd) -> Result<Option<String>, Error> {
        let mut pipeline = redis::pipe();
        let (reply,) = self.ask_all(pipeline.add_command(command.clone()).ignore_errors()).await?;
        Ok(match reply {
            Value::ServerError(error) => Some(error.code().to_owned()),
            _ => None,
        })
    }
}
