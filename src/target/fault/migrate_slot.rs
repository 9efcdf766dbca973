//! `migrate_slot`: the hot key's slot moves to the next shard, as in a resharding.

use redis::{Cmd, cmd};

use super::{Effect, Error, Server, nodes};
use crate::base::{Address, Secret};
use crate::client::Node;
use crate::workload::keyspace::Slot;

/// As `redis-cli --cluster reshard` has it.
const KEYS_PER_MOVE: u32 = 10;
const TIMEOUT_MS: u32 = 5000;

pub async fn inject(source: Server<'_>) -> Result<Effect<'_>, Error> {
    let cluster = source.context.cluster;
    let slot = nodes::hot_slot(source.context, &cluster.topology());
    let home = source.node.shard;
    let away = (home + 1) % cluster.primaries().len();
    let between = async move |from: usize, to: usize| {
        let primaries = cluster.primaries();
        let password = source.lab.url().password;
        migrate(slot, &primaries[from], &primaries[to], password).await
    };
    between(home, away).await?;
    Ok(Effect::reversible(async move { between(away, home).await }))
}

async fn migrate(
    slot: Slot,
    from: &Node,
    to: &Node,
    password: Option<Secret>,
) -> Result<(), Error> {
    let Address::Tcp { host, port } = &to.address else { return Err(Error::NotOurs) };
    let set_slot = |state: &str, id: &str| -> Cmd {
        cmd("CLUSTER").arg("SETSLOT").arg(slot.index()).arg(state).arg(id).to_owned()
    };
    let from_id: String = from.ask(cmd("CLUSTER").arg("MYID")).await?;
    let to_id: String = to.ask(cmd("CLUSTER").arg("MYID")).await?;

    to.ask::<()>(&set_slot("IMPORTING", &from_id)).await?;
    from.ask::<()>(&set_slot("MIGRATING", &to_id)).await?;
    loop {
        let list =
            cmd("CLUSTER").arg("GETKEYSINSLOT").arg(slot.index()).arg(KEYS_PER_MOVE).to_owned();
        let keys: Vec<Vec<u8>> = from.ask(&list).await?;
        if keys.is_empty() {
            break;
        }
        let login = password.as_ref().map(|password| ("AUTH", password.reveal()));
        let destination = (host, port, "", 0, TIMEOUT_MS, "REPLACE");
        from.ask::<()>(cmd("MIGRATE").arg(destination).arg(login).arg("KEYS").arg(keys)).await?;
    }
    // The new owner first, or the two would send clients to each other. It tells the rest.
    to.ask::<()>(&set_slot("NODE", &to_id)).await?;
    Ok(from.ask(&set_slot("NODE", &to_id)).await?)
}
