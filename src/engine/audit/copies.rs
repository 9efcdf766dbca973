//! Reads keys from the best copy that is alive: a shard's primary, or else its freshest replica.

use std::sync::Arc;
use std::time::Duration;

use redis::{InfoDict, cmd};
use tokio::time::{Instant, sleep};

use crate::client::{self, Batch, Command, Node, NodeId, Op, Reply, Topology};
use crate::scenario::Kind;
use crate::workload::keyspace::{Key, Keyspace, RedisKey, SlotMap, Stamp, version_in};

/// The most that is asked for at once. Replies count towards a server's `maxmemory`.
const CHUNK_KEYS: usize = 4096;
const CHUNK_BYTES: u64 = 1 << 20;
/// Enough of a value for a stamp, or for any number.
const HEAD: usize = 20;
/// A replica's time to apply what its primary sent before it died.
const CATCH_UP: Duration = Duration::from_secs(5);
const RECHECK: Duration = Duration::from_millis(10);

pub struct LiveCopies<'a> {
    batch: &'a Batch,
    topology: Arc<Topology>,
    shards: Vec<Holder>,
}

enum Holder {
    Primary(Arc<Node>),
    StandIn(Arc<Node>),
    Nobody,
}

/// The start of a value, read in both ways.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub number: Option<i64>,
    /// Absent from text that does not show it.
    pub version: Option<u64>,
}

impl<'a> LiveCopies<'a> {
    pub async fn find(batch: &'a Batch, dead: &[NodeId]) -> Result<Self, client::Error> {
        let cluster = &batch.router.cluster;
        let topology = cluster.topology();
        let mut shards = Vec::new();
        for (number, shard) in topology.shards.iter().enumerate() {
            shards.push(if dead.contains(&shard.primary) {
                let mut live = cluster.nodes();
                live.retain(|node| node.shard == number && !dead.contains(&node.id));
                freshest(live).await?.map_or(Holder::Nobody, Holder::StandIn)
            } else {
                Holder::Primary(cluster.node(shard.primary))
            });
        }
        Ok(Self { batch, topology, shards })
    }

    /// Whether every piece of `key` can be read.
    pub fn has(&self, key: Key) -> bool {
        let mut pieces = self.keyspace().layout(key).redis_keys(key);
        pieces.all(|piece| !matches!(self.shards[self.shard_of(piece)], Holder::Nobody))
    }

    /// Gives `read` each piece of `keys`, with `None` for one that is missing.
    pub async fn read(
        &self,
        keys: &[Key],
        mut read: impl FnMut(RedisKey, Option<Head>),
    ) -> Result<(), client::Error> {
        let keyspace = self.keyspace();
        let mut pieces =
            keys.iter().flat_map(|&key| keyspace.layout(key).redis_keys(key)).peekable();
        while pieces.peek().is_some() {
            let (mut at_primaries, mut by_shard) =
                (Vec::new(), vec![Vec::new(); self.shards.len()]);
            let mut bytes = 0;
            for piece in pieces.by_ref().take(CHUNK_KEYS) {
                let shard = self.shard_of(piece);
                match self.shards[shard] {
                    Holder::Primary(_) if !self.is_text(piece.key) => {
                        at_primaries.push(Op::Get.on(piece))
                    }
                    _ => by_shard[shard].push(piece),
                }
                bytes += self.size(piece.key);
                if bytes >= CHUNK_BYTES {
                    break;
                }
            }
            let take = |get: Command, reply| read(get.redis_key, Head::of_reply(reply));
            self.batch.query(at_primaries, take).await?;
            for (holder, pieces) in self.shards.iter().zip(by_shard) {
                if let Holder::Primary(node) | Holder::StandIn(node) = holder {
                    let heads =
                        self.ask(node, &pieces, matches!(holder, Holder::StandIn(_))).await?;
                    pieces
                        .into_iter()
                        .zip(heads)
                        .for_each(|(piece, it)| read(piece, self.head(piece.key, &it)));
                }
            }
        }
        Ok(())
    }

    async fn ask(
        &self,
        node: &Node,
        pieces: &[RedisKey],
        is_replica: bool,
    ) -> Result<Vec<Vec<u8>>, client::Error> {
        if pieces.is_empty() {
            return Ok(Vec::new());
        }
        let mut reads = redis::pipe();
        if is_replica && self.topology.is_cluster() {
            reads.add_command(cmd("READONLY")).ignore();
        }
        for &piece in pieces {
            let name = self.keyspace().name(piece);
            if self.is_text(piece.key) {
                reads.get(name);
            } else {
                reads.getrange(name, 0, HEAD as isize - 1);
            }
        }
        node.ask_all(&reads).await
    }

    /// Whether the version of `key` may stand anywhere in its value.
    fn is_text(&self, key: Key) -> bool {
        self.keyspace().has_text_values() && self.keyspace().group(key).kind == Kind::String
    }

    /// No value of hotshard's is empty, so that means a missing key.
    fn head(&self, key: Key, bytes: &[u8]) -> Option<Head> {
        let number = str::from_utf8(bytes).ok().and_then(|text| text.parse().ok());
        let version = if self.is_text(key) {
            version_in(bytes, key)
        } else {
            Some(Stamp::read(bytes).version())
        };
        (!bytes.is_empty()).then_some(Head { number, version })
    }

    fn size(&self, key: Key) -> u64 {
        match self.keyspace().group(key).kind {
            Kind::String => self.keyspace().piece_size(key),
            Kind::Counter | Kind::Stock | Kind::Custom => HEAD as u64,
        }
    }

    fn shard_of(&self, piece: RedisKey) -> usize {
        self.topology.shard_of(self.keyspace().slot(piece))
    }

    fn keyspace(&self) -> &'a Keyspace {
        &self.batch.router.encoder.keyspace
    }
}

impl Head {
    fn of_reply(reply: Reply) -> Option<Self> {
        let Reply::Bulk(bulk) = reply else { return None };
        Some(Self { number: bulk.number(), version: Some(Stamp::read(&bulk.head()).version()) })
    }
}

/// The node that has been promoted, or else the one with the most of its dead primary's writes.
async fn freshest(nodes: Vec<Arc<Node>>) -> Result<Option<Arc<Node>>, client::Error> {
    let deadline = Instant::now() + CATCH_UP;
    let says = |info: &InfoDict, field, value| info.get::<String>(field).as_deref() == Some(value);
    let mut ranked = Vec::new();
    for node in nodes {
        let mut info = node.info("replication").await?;
        // A replica finds its link broken only when it has read all that came over it.
        while says(&info, "master_link_status", "up") && Instant::now() < deadline {
            sleep(RECHECK).await;
            info = node.info("replication").await?;
        }
        let offset = info.get::<i64>("master_repl_offset");
        ranked.push(((says(&info, "role", "master"), offset), node));
    }
    Ok(ranked.into_iter().rev().max_by_key(|&(rank, _)| rank).map(|(_, node)| node))
}
