//! A port in front of a node, through which real clients meet its [`Link`].
//!
//! A command waits for the link's limits before the node gets it, and a reply for the bandwidth and
//! the delays. Replicas and Sentinels dial the same port, and pass untouched.

use std::cell::Cell;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{mpsc, watch};

use super::config::PEER;
use crate::base::os::Port;
use crate::base::runtime::{CachedInstant, clock};
use crate::client::{Link, Node, Scanner};

const BACKLOG: u32 = 4096;
const CHUNK: usize = 16 * 1024;
/// Enough for a login.
const FIRST_WORDS: usize = 512;
/// With this many pieces held back, the relay stops reading, as a full socket buffer would.
const MOST_HELD: usize = 256;
/// A replica sends this before it logs in.
const BARE_PING: &[u8] = b"*1\r\n$4\r\nPING\r\n";

/// Dropping it closes the port and every connection.
pub(super) struct Relay {
    port: Port,
    route: Option<watch::Sender<Route>>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

/// Where new connections go, and the node whose link they cross.
type Route = (u16, Option<Arc<Node>>);

/// Bytes, and when they get across.
type Piece = (CachedInstant, Vec<u8>);

impl Relay {
    pub fn start(to: u16) -> io::Result<Self> {
        let port = Port::claim()?;
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, port.number).into())?;
        let listener = socket.listen(BACKLOG)?.into_std()?;
        let (route, routes) = watch::channel((to, None));
        let serve = async { accept(TcpListener::from_std(listener)?, routes).await };
        let thread =
            thread::Builder::new().name("relay".into()).spawn(|| clock::block_on(serve)?)?;
        Ok(Self { port, route: Some(route), thread: Some(thread) })
    }

    pub fn port(&self) -> u16 {
        self.port.number
    }

    /// Leads new connections to `port`, across the link of `node`. Old ones stay where they are.
    pub fn lead_to(&self, port: u16, node: Option<Arc<Node>>) {
        self.route.iter().for_each(|route| drop(route.send_replace((port, node.clone()))));
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.route = None;
        self.thread.take().map(JoinHandle::join);
    }
}

async fn accept(listener: TcpListener, mut routes: watch::Receiver<Route>) -> io::Result<()> {
    loop {
        tokio::select! {
            changed = routes.changed() => if changed.is_err() { return Ok(()) },
            // A connection that cannot be taken or passed on fails for its client alone.
            accepted = listener.accept() => if let Ok((client, _)) = accepted {
                tokio::task::spawn_local(connect(client, routes.borrow().clone()));
            },
        }
    }
}

async fn connect(mut client: TcpStream, (port, node): Route) -> io::Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    if let Some(node) = &node
        && !is_accepted(&client, &node.link).await?
    {
        return Ok(());
    }
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (from_client, to_client) = client.split();
    let (from_server, to_server) = server.split();

    // Unset until the client's first words have shown that it is an app.
    let link = Cell::new(None::<&Link>);
    let mut is_known = false;
    let mut scanner = Some(Scanner::default());
    let commands = |chunk: &[u8], now| {
        if !is_known && chunk != BARE_PING {
            is_known = true;
            link.set(node.as_ref().filter(|_| !is_peer(chunk)).map(|node| &node.link));
        }
        match link.get() {
            Some(link) => queue_commands(link, &mut scanner, chunk, now),
            None => vec![(now, chunk.to_vec())],
        }
    };
    let replies = |chunk: &[u8], now| {
        let due = link.get().map_or(now, |link| link.cross(now, 0, chunk.len() as u64));
        vec![(due, chunk.to_vec())]
    };
    tokio::join!(
        carry(from_client, to_server, &link, commands),
        carry(from_server, to_client, &link, replies)
    );
    Ok(())
}

/// Charges an app's connection to the link. False if the app gave up while the backlog was full.
async fn is_accepted(client: &TcpStream, link: &Link) -> io::Result<bool> {
    let mut first = [0; FIRST_WORDS];
    let length = client.peek(&mut first).await?;
    let first = &first[..length];
    let is_wanted =
        async || client.ready(Interest::READABLE).await.is_ok_and(|it| !it.is_read_closed());
    Ok(first == BARE_PING || is_peer(first) || link.accept(false, is_wanted).await)
}

fn is_peer(first_words: &[u8]) -> bool {
    memchr::memmem::find(first_words, PEER.as_bytes()).is_some()
}

/// Splits `chunk` where its commands get across at different times. Once a client has sent
/// something other than arrays, as telnet does, each of its chunks counts as one command.
fn queue_commands(
    link: &Link,
    scanner: &mut Option<Scanner>,
    mut chunk: &[u8],
    now: CachedInstant,
) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    while !chunk.is_empty() {
        let before = chunk;
        let commands = match scanner.as_mut().map(|scanner| scanner.scan(&mut chunk)) {
            Some(Ok(command)) => u32::from(command.is_some()),
            Some(Err(_)) | None => {
                (*scanner, chunk) = (None, &[]);
                1
            }
        };
        let bytes = &before[..before.len() - chunk.len()];
        let due = link.queue(now, commands, bytes.len() as u64);
        match pieces.last_mut() {
            Some((last, piece)) if *last >= due => piece.extend_from_slice(bytes),
            _ => pieces.push((due, bytes.to_vec())),
        }
    }
    pieces
}

/// One way of a connection. What was sent before a hang-up still arrives, as over a network.
async fn carry(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    link: &Cell<Option<&Link>>,
    mut schedule: impl FnMut(&[u8], CachedInstant) -> Vec<Piece>,
) {
    let is_up = async || {
        if let Some(link) = link.get() {
            link.wait_until_up().await;
        }
    };
    let (sender, mut held) = mpsc::channel(MOST_HELD);
    let read = async {
        let sender = sender;
        let mut chunk = vec![0; CHUNK];
        while let Ok(length @ 1..) = from.read(&mut chunk).await {
            is_up().await;
            for piece in schedule(&chunk[..length], CachedInstant::now()) {
                sender.send(piece).await.ok()?;
            }
        }
        Some(())
    };
    let write = async {
        while let Some((due, bytes)) = held.recv().await {
            if let Some(link) = link.get().filter(|_| due > CachedInstant::recent()) {
                clock::sleep_until(due).await;
                link.note_late(CachedInstant::recent() - due);
            }
            is_up().await;
            if to.write_all(&bytes).await.is_err() {
                break;
            }
        }
        held.close();
        to.shutdown().await
    };
    let _ = tokio::join!(read, write);
}
