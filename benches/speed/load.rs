//! One workload, and the servers that are ready for it.

use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::measure::{SERVER_CORE, Speed, on_core, steady_speed};
use crate::support::{PlainServer, free_port, wait_until};

/// No more keys than this are loaded; the rest of a larger keyspace miss, for every tool alike.
const MOST_LOADED: u64 = 100_000;

#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub pipeline: u32,
    /// In all, for each node.
    pub connections: u32,
    pub apps: u32,
    pub threads: u32,
    pub keys: u64,
    pub size: u64,
    pub half_writes: bool,
    pub cluster: bool,
    pub tls: bool,
}

impl Load {
    pub const USUAL: Self = Self {
        pipeline: 16,
        connections: 50,
        apps: 1,
        threads: 1,
        keys: 100_000,
        size: 100,
        half_writes: false,
        cluster: false,
        tls: false,
    };

    pub fn loaded_keys(&self) -> u64 {
        self.keys.min(MOST_LOADED)
    }
}

pub struct Servers {
    pub nodes: Vec<PlainServer>,
    /// The first node's.
    pub port: u16,
}

impl Servers {
    /// Holds each key under two names, because redis-benchmark pads its numbers.
    pub fn ready_for(load: &Load) -> Self {
        let servers = Self::empty(load);
        let value = vec![b'x'; load.size as usize];
        let names: Vec<_> = (0..=load.loaded_keys())
            .flat_map(|id| [format!("key:{id}"), format!("key:{id:012}")])
            .collect();
        for node in &servers.nodes {
            let mut connection = node.connect();
            for names in names.chunks((1 << 20) / (value.len() + 100) + 1) {
                let mut sets = redis::pipe();
                names.iter().for_each(|name| _ = sets.set(name, &value));
                // A cluster's node takes its own keys, and answers MOVED to the rest.
                sets.ignore_errors().exec(&mut connection).unwrap();
            }
        }
        servers
    }

    pub fn empty(load: &Load) -> Self {
        on_core(Some(SERVER_CORE), || match (load.tls, load.cluster) {
            (true, _) => {
                let (server, port) = PlainServer::with_tls("no");
                Self { nodes: vec![server], port }
            }
            (false, false) => {
                let port = free_port("127.0.0.1");
                Self {
                    nodes: vec![PlainServer::start(
                        TempDir::new().unwrap(),
                        &format!("--bind 127.0.0.1 --port {port}"),
                    )],
                    port,
                }
            }
            (false, true) => Self::cluster(),
        })
    }

    /// By the GETs and SETs that the nodes count.
    pub fn speed_of(&self, generator: Command, core: Option<usize>) -> Speed {
        let calls = |command| self.nodes.iter().map(|node| node.calls(command)).sum::<u64>();
        steady_speed(generator, core, || calls("get"), || calls("get") + calls("set"))
    }

    pub fn url(&self, load: &Load) -> String {
        if load.tls {
            format!("rediss://localhost:{}", self.port)
        } else {
            format!("redis://127.0.0.1:{}", self.port)
        }
    }

    fn cluster() -> Self {
        let ports = [(); 3].map(|()| (free_port("127.0.0.1"), free_port("127.0.0.1")));
        let start = |(port, bus)| {
            PlainServer::start(
                TempDir::new().unwrap(),
                &format!(
                    "--bind 127.0.0.1 --port {port} --cluster-enabled yes --cluster-port {bus}"
                ),
            )
        };
        let nodes: Vec<_> = ports.into_iter().map(start).collect();
        for (node, slots) in nodes.iter().zip(["0 5460", "5461 10921", "10922 16383"]) {
            node.ask::<()>(&format!("CLUSTER ADDSLOTSRANGE {slots}"));
            node.ask::<()>(&format!("CLUSTER MEET 127.0.0.1 {} {}", ports[0].0, ports[0].1));
        }
        wait_until(|| {
            nodes.iter().all(|node| node.ask::<String>("CLUSTER INFO").contains("cluster_state:ok"))
        });
        std::thread::sleep(Duration::from_millis(500));
        Self { nodes, port: ports[0].0 }
    }
}
