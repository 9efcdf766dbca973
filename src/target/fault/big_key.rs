//! `delete_big_key`: a set with very many members is deleted, by DEL or by UNLINK.

use redis::cmd;

use super::{Effect, Error, Server};
use crate::scenario::Deletion;
use crate::workload::keyspace::{Slot, SlotMap};

/// Small enough that the server keeps up with its cluster's gossip.
const MEMBERS_PER_CALL: u64 = 10_000;
const ADD: &str = "for n = tonumber(ARGV[1]), tonumber(ARGV[2]) do redis.call('SADD', KEYS[1], 'member:' .. n) end";

/// Valkey has this on by default, which turns DEL into UNLINK.
const LAZY_DEL: &str = "lazyfree-lazy-user-del";

/// Makes the key that the scenario's fault of this `number` will delete.
pub async fn fill(server: &Server<'_>, number: usize, elements: u64) -> Result<(), Error> {
    let (Server { node, lab, .. }, key) = (server, name(server, number));
    for first in (1..=elements).step_by(MEMBERS_PER_CALL as usize) {
        let last = elements.min(first + MEMBERS_PER_CALL - 1);
        node.ask::<()>(cmd("EVAL").arg(ADD).arg(1).arg(&key).arg(first).arg(last)).await?;
    }
    let lazy = lab.setting(LAZY_DEL).unwrap_or("no");
    for member in server.context.cluster.nodes().iter().filter(|other| other.shard == node.shard) {
        member.ask::<()>(cmd("CONFIG").arg("SET").arg(LAZY_DEL).arg(lazy)).await?;
    }
    Ok(lab.await_replicas().await?)
}

pub async fn inject(
    server: Server<'_>,
    number: usize,
    with: Deletion,
) -> Result<Effect<'_>, Error> {
    let verb = match with {
        Deletion::Del => "DEL",
        Deletion::Unlink => "UNLINK",
    };
    // The node's own connection would give up on a DEL that takes very long.
    match server.lab.ask(&server.node.address, cmd(verb).arg(name(&server, number))).await? {
        0 => Err(Error::BigKeyGone(server.node.address.clone())),
        _ => Ok(Effect::Done),
    }
}

/// A name that falls on this server's shard.
fn name(Server { node, context, .. }: &Server<'_>, number: usize) -> String {
    let topology = context.cluster.topology();
    (0u64..)
        .map(|attempt| context.keyspace.own_name(&format!("big:{number}:{attempt}")))
        .find(|name| topology.shard_of(Slot::of(name.as_bytes())) == node.shard)
        .expect("each shard of the lab owns slots")
}
