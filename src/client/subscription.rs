//! Messages that a node pushes: pub/sub and client tracking. They cross the link as replies do.

use std::rc::Rc;
use std::sync::Arc;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, ProtocolVersion, PushInfo, PushKind, Value};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::router::Meter;
use super::{Error, Node, NodeId, Router};
use crate::base::runtime::{CachedInstant, clock};

/// A message's approximate size on the wire, without its key names.
const FRAMING: usize = 32;

#[derive(Debug, PartialEq, Eq)]
pub enum Notice {
    /// The names of keys that have changed.
    Changed(Vec<Vec<u8>>),
    Flushed,
}

pub struct Subscription {
    node: Arc<Node>,
    meter: Rc<Meter>,
    /// Each with its arrival time and size. `None` is the end of the connection.
    notices: UnboundedReceiver<(CachedInstant, usize, Option<Notice>)>,
    _connection: MultiplexedConnection,
}

impl Subscription {
    /// Opens a connection of its own, and runs `command` on it to start the messages.
    pub async fn open(router: &Router, node: NodeId, command: &Cmd) -> Result<Self, Error> {
        let meter = router.meter(node);
        let node = router.cluster.node(node);
        let (sender, notices) = unbounded_channel();
        let source = node.clone();
        let config = AsyncConnectionConfig::new().set_response_timeout(None).set_push_sender(
            move |push: PushInfo| {
                let (size, notice) = match (push.kind, &push.data[..]) {
                    (PushKind::Message, [_, name]) => changed(std::slice::from_ref(name)),
                    (PushKind::Invalidate, [Value::Array(names)]) => changed(names),
                    (PushKind::Invalidate, _) => (FRAMING, Some(Notice::Flushed)),
                    (PushKind::Disconnection, _) => (0, None),
                    _ => return Ok(()),
                };
                sender.send((source.link.cross(CachedInstant::now(), 0, size as u64), size, notice))
            },
        );
        node.link.wait_until_up().await;
        let mut connection =
            node.connector.open_multiplexed(&node.address, ProtocolVersion::RESP3, config).await?;
        command.exec_async(&mut connection).await.map_err(|error| node.failed(command, &error))?;
        Ok(Self { node, meter, notices, _connection: connection })
    }

    /// `None` once the connection has dropped.
    pub async fn next(&mut self) -> Option<Notice> {
        let (arrival, size, notice) = self.notices.recv().await?;
        self.meter.bytes.update(|bytes| bytes + size as u64);
        clock::sleep_until(arrival).await;
        self.node.link.wait_until_up().await;
        notice
    }
}

fn changed(names: &[Value]) -> (usize, Option<Notice>) {
    let names: Vec<Vec<u8>> =
        names.iter().filter_map(|name| redis::from_redis_value_ref(name).ok()).collect();
    (FRAMING + names.iter().map(Vec::len).sum::<usize>(), Some(Notice::Changed(names)))
}
