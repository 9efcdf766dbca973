//! Many commands outside the load: the preload, an audit, the clean-up.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::{Client, Cluster, Command, Encoder, Error, Op, Reply, Router, Settings};
use crate::os::clock::Moment;

const PATIENCE: Duration = Duration::from_secs(30);
/// The most commands, and the most bytes of values, that are under way at once.
const WINDOW: usize = 4096;
const WINDOW_BYTES: u64 = 8 << 20;

/// Sends commands to the primaries as fast as they take them, bypassing the link.
pub struct Batch {
    client: Client,
    pub router: Rc<Router>,
}

impl Batch {
    pub fn new(cluster: Arc<Cluster>, encoder: Encoder) -> Self {
        let settings = Settings {
            connections: 1,
            pipeline: WINDOW as u32,
            pool_timeout: PATIENCE,
            timeout: PATIENCE,
            replica_reads: false,
            crosses_link: false,
        };
        let router = Router::new(cluster, encoder);
        Self { client: Client::new(router.clone(), settings), router }
    }

    pub async fn send(&self, commands: impl IntoIterator<Item = Command>) -> Result<(), Error> {
        self.query(commands, |_, _| ()).await
    }

    /// Gives `read` each reply, in order. A node that fails a command is sent no more, the others
    /// go on, and the first failure is returned.
    pub async fn query(
        &self,
        commands: impl IntoIterator<Item = Command>,
        mut read: impl FnMut(Command, Reply),
    ) -> Result<(), Error> {
        let keyspace = &self.router.encoder.keyspace;
        let size = |command: Command| match command.op {
            Op::Set(..) => keyspace.piece_size(command.place.key),
            _ => 0,
        };
        let (mut commands, mut window, mut bytes) = (commands.into_iter(), VecDeque::new(), 0);
        let (mut failed, mut outcome) = (Vec::new(), Ok(()));
        Moment::now();
        loop {
            while window.len() < WINDOW
                && bytes < WINDOW_BYTES
                && (failed.is_empty() || failed.len() < self.router.cluster.topology().shards.len())
                && let Some(command) = commands.next()
            {
                let node = self.router.primary(command.place);
                if !failed.contains(&node) {
                    window.push_back((command, node, self.client.send(node, command)));
                    bytes += size(command);
                }
            }
            let Some((command, node, answer)) = window.pop_front() else { return outcome };
            bytes -= size(command);
            match answer.await.reply {
                Ok(reply) => read(command, reply),
                Err(_) if failed.contains(&node) => {}
                Err(failure) => {
                    failed.push(node);
                    let address = self.router.cluster.node(node).address.clone();
                    let key = String::from_utf8_lossy(&keyspace.name(command.place)).into();
                    outcome = outcome.and(Err(Error::Failed { address, key, failure }));
                }
            }
        }
    }
}
