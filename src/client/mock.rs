//! An in-memory Redis for tests on virtual time.
//!
//! A command runs when it arrives, and its reply follows after a fixed latency, unless the test has
//! scripted another. Nodes are told apart by port and share one set of keys. The Lua scripts are
//! imitated, not run.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::unbounded_channel;
use tokio::task::AbortHandle;

use super::{Cluster, Connector, Encoder, ReplicaUse, Router, Script, Stream};
use crate::base::Address;
use crate::base::runtime::paused::{now_ms, sleep_until_ms};
use crate::workload::keyspace::Keyspace;

/// The port in the URL.
pub const SEED: u16 = 7000;

/// The pieces of a reply, each with its delay in milliseconds from the command's arrival.
type Chunks = Vec<(u64, Vec<u8>)>;

#[derive(Clone)]
pub struct MockRedis(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    latency_ms: u64,
    ping_ms: u64,
    /// Each value, and when it expires.
    keys: HashMap<String, (Vec<u8>, u64)>,
    scripted: VecDeque<Chunks>,
    cluster_slots: Option<String>,
    stopped: HashSet<u16>,
    connections: Vec<(u16, AbortHandle)>,
    connect_times: Vec<u64>,
    log: Vec<(u64, u16, String)>,
}

impl MockRedis {
    pub fn new(latency_ms: u64) -> Self {
        Self(Arc::new(Mutex::new(State { latency_ms, ..State::default() })))
    }

    /// Discovers the topology, and returns a router whose connections all lead here.
    pub async fn router(&self, keyspace: Arc<Keyspace>) -> Rc<Router> {
        let url = format!("redis://127.0.0.1:{SEED}").parse().unwrap();
        let mut connector = Connector::new(url, &Default::default(), Default::default()).unwrap();
        let redis = self.clone();
        connector.dialer = Some(Arc::new(move |address| redis.accept(address)));
        let cluster = Cluster::discover(connector, Default::default(), ReplicaUse::None).await;
        Router::new(Arc::new(cluster.unwrap()), Encoder { keyspace, longest_life: None }, None)
    }

    /// Queues the reply to one command, which is then logged but not run.
    pub fn script(&self, chunks: &[(u64, &str)]) {
        let chunks = chunks.iter().map(|&(delay, text)| (delay, text.into())).collect();
        self.state().scripted.push_back(chunks);
    }

    /// Slows each round trip of a handshake.
    pub fn delay_pings(&self, ms: u64) {
        self.state().ping_ms = ms;
    }

    /// Makes it a cluster. Each range is its first slot, its last, and its ports, primary first.
    pub fn set_slots(&self, ranges: &[(u16, u16, &[u16])]) {
        let mut reply = format!("*{}\r\n", ranges.len());
        for (first, last, ports) in ranges {
            reply += &format!("*{}\r\n:{first}\r\n:{last}\r\n", 2 + ports.len());
            reply.extend(ports.iter().map(|port| format!("*2\r\n+127.0.0.1\r\n:{port}\r\n")));
        }
        self.state().cluster_slots = Some(reply);
    }

    /// Closes a node's connections and refuses new ones.
    pub fn stop(&self, port: u16) {
        let mut state = self.state();
        state.stopped.insert(port);
        state.connections.iter().filter(|(to, _)| *to == port).for_each(|(_, task)| task.abort());
    }

    pub fn start(&self, port: u16) {
        self.state().stopped.remove(&port);
    }

    pub fn set_number(&self, key: &str, number: i64) {
        self.state().set_number(key, number);
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        self.state().number(key)
    }

    /// Each command but those of the handshake and discovery: its time, port, and verb with key.
    pub fn log(&self) -> Vec<(u64, u16, String)> {
        self.state().log.clone()
    }

    /// When each logged command that is `command`, or has it as its verb, arrived.
    pub fn times_of(&self, command: &str) -> Vec<u64> {
        let matches = |text: &str| text == command || text.split(' ').next() == Some(command);
        self.log().into_iter().filter(|(_, _, text)| matches(text)).map(|(ms, ..)| ms).collect()
    }

    /// When each attempt to connect was made, refused or not.
    pub fn connect_times(&self) -> Vec<u64> {
        self.state().connect_times.clone()
    }

    fn accept(&self, address: &Address) -> io::Result<Stream> {
        let &Address::Tcp { port, .. } = address else { panic!("mock nodes have ports") };
        let mut state = self.state();
        state.connect_times.push(now_ms());
        if state.stopped.contains(&port) {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        let (client, server) = tokio::io::duplex(64 * 1024);
        let task = tokio::task::spawn_local(self.clone().serve(port, Box::new(server)));
        state.connections.push((port, task.abort_handle()));
        Ok(Box::new(client))
    }

    /// Reads and writes side by side, so that a slow reply does not delay the next command.
    async fn serve(self, port: u16, stream: Stream) {
        let (reader, mut writer) = tokio::io::split(stream);
        let (sender, mut outgoing) = unbounded_channel();
        let read = async {
            let mut reader = BufReader::new(reader);
            while let Some(command) = read_command(&mut reader).await {
                for (delay, bytes) in self.state().reply_to(port, &command) {
                    sender.send((now_ms() + delay, bytes)).unwrap();
                }
            }
        };
        let write = async {
            while let Some((due, bytes)) = outgoing.recv().await {
                sleep_until_ms(due).await;
                let _ = writer.write_all(&bytes).await;
            }
        };
        tokio::select! { biased; () = read => {}, () = write => {} }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

impl State {
    fn reply_to(&mut self, port: u16, command: &[Vec<u8>]) -> Chunks {
        let words: Vec<_> = command.iter().map(|word| str::from_utf8(word).unwrap_or("")).collect();
        let summary = match words[..] {
            ["PING"] => return vec![(self.ping_ms, "+PONG\r\n".into())],
            ["CLUSTER", "SLOTS"] => {
                let standalone = "-ERR This instance has cluster support disabled\r\n";
                return vec![(0, self.cluster_slots.as_deref().unwrap_or(standalone).into())];
            }
            [verb @ ("EVAL" | "EVALSHA"), _, _, key, ..] | [verb, key, ..] => {
                format!("{verb} {key}")
            }
            _ => words.concat(),
        };
        self.log.push((now_ms(), port, summary));
        let scripted = self.scripted.pop_front();
        scripted.unwrap_or_else(|| vec![(self.latency_ms, self.run(&words, command))])
    }

    fn run(&mut self, words: &[&str], command: &[Vec<u8>]) -> Vec<u8> {
        const NIL: &[u8] = b"$-1\r\n";
        let integer = |number: i64| format!(":{number}\r\n").into_bytes();
        self.keys.retain(|_, (_, expires)| *expires > now_ms());
        match *words {
            ["GET", key] => self.keys.get(key).map_or(NIL.into(), |(value, _)| {
                [format!("${}\r\n", value.len()).as_bytes(), value, b"\r\n"].concat()
            }),
            ["SET", key, _, "NX", ..] if self.keys.contains_key(key) => NIL.into(),
            ["SET", key, ..] => {
                let expires = match words {
                    [.., "PX", ttl] => now_ms() + ttl.parse::<u64>().unwrap(),
                    _ => u64::MAX,
                };
                self.keys.insert(key.into(), (command[2].clone(), expires));
                "+OK\r\n".into()
            }
            ["DECR", key] => integer(self.add(key, -1)),
            ["INCRBY", key, amount] => integer(self.add(key, amount.parse().unwrap())),
            ["EVALSHA", hash, "1", key, token] if hash == Script::Unlock.hash() => {
                if self.keys.get(key).is_none_or(|(held, _)| held != token.as_bytes()) {
                    return NIL.into();
                }
                self.keys.remove(key);
                integer(1)
            }
            ["EVALSHA", _, "1", key, _] if !self.keys.contains_key(key) => NIL.into(),
            ["EVALSHA", hash, "1", key, most] if hash == Script::Take.hash() => {
                let taken = self.number(key).unwrap().clamp(0, most.parse().unwrap());
                self.add(key, -taken);
                integer(taken)
            }
            ["EVALSHA", hash, "1", key, units] if hash == Script::GiveBack.hash() => {
                integer(self.add(key, units.parse().unwrap()))
            }
            _ => panic!("the mock cannot run {words:?}"),
        }
    }

    fn number(&self, key: &str) -> Option<i64> {
        self.keys.get(key).map(|(value, _)| str::from_utf8(value).unwrap().parse().unwrap())
    }

    fn set_number(&mut self, key: &str, number: i64) {
        self.keys.insert(key.into(), (number.to_string().into(), u64::MAX));
    }

    fn add(&mut self, key: &str, amount: i64) -> i64 {
        let sum = self.number(key).unwrap_or(0) + amount;
        self.set_number(key, sum);
        sum
    }
}

/// `None` once the client has closed the connection.
async fn read_command(reader: &mut (impl AsyncBufRead + Unpin)) -> Option<Vec<Vec<u8>>> {
    let mut words = Vec::new();
    for _ in 0..read_length(reader).await? {
        let length = read_length(reader).await?;
        let mut word = vec![0; length + 2];
        reader.read_exact(&mut word).await.ok()?;
        word.truncate(length);
        words.push(word);
    }
    Some(words)
}

async fn read_length(reader: &mut (impl AsyncBufRead + Unpin)) -> Option<usize> {
    let mut line = String::new();
    reader.read_line(&mut line).await.ok()?;
    line.get(1..)?.trim_end().parse().ok()
}
