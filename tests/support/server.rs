//! Servers that stand for a user's own, so that a test can ask them what they saw.

use std::path::PathBuf;

use hotshard::internals::{Address, Binary, Lab, Spec, block_on};
use redis::{Connection, FromRedisValue, InfoDict};

pub struct Server {
    pub lab: Lab,
}

impl Server {
    pub fn standalone() -> Self {
        Self::start(1, 0, &[])
    }

    pub fn start(shards: u32, replicas: u32, config: &[(&str, &str)]) -> Self {
        Self::start_from(super::server_binary(), shards, replicas, config)
    }

    pub fn start_from(
        binary: Option<PathBuf>,
        shards: u32,
        replicas: u32,
        config: &[(&str, &str)],
    ) -> Self {
        let config = config.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let spec = Spec { shards, replicas, config, ..Spec::default() };
        Self::of(binary, &spec)
    }

    pub fn of(binary: Option<PathBuf>, spec: &Spec) -> Self {
        let binary = Binary::find(binary.as_deref()).unwrap();
        let server = Self { lab: block_on(Lab::start(&binary, spec)).unwrap().unwrap() };
        server.ask_all::<()>("CONFIG RESETSTAT");
        server
    }

    pub fn password(&self) -> String {
        self.lab.url().password.unwrap().reveal().to_owned()
    }

    pub fn address(&self) -> Address {
        self.lab.url().address
    }

    /// With the password.
    pub fn url(&self) -> String {
        self.url_of(&self.address())
    }

    pub fn connect(&self, node: &Address) -> Connection {
        redis::Client::open(self.url_of(node)).unwrap().get_connection().unwrap()
    }

    /// Runs a command, given as words with spaces between, on the first node.
    pub fn ask<T: FromRedisValue>(&self, words: &str) -> T {
        self.ask_at(&self.address(), words)
    }

    pub fn ask_at<T: FromRedisValue>(&self, node: &Address, words: &str) -> T {
        ask(&mut self.connect(node), words)
    }

    pub fn ask_all<T: FromRedisValue>(&self, words: &str) -> Vec<T> {
        self.lab.addresses().iter().map(|node| self.ask_at(node, words)).collect()
    }

    /// A field of INFO, added up over the nodes.
    pub fn stat(&self, field: &str) -> u64 {
        self.ask_all::<InfoDict>("INFO").iter().map(|info| info.get::<u64>(field).unwrap()).sum()
    }

    /// How often all nodes have run a command, by their own count.
    pub fn calls(&self, command: &str) -> u64 {
        self.lab.addresses().iter().map(|node| self.calls_at(node, command)).sum()
    }

    pub fn calls_at(&self, node: &Address, command: &str) -> u64 {
        calls(&mut self.connect(node), command)
    }

    pub fn keys(&self) -> Vec<String> {
        self.ask_all::<Vec<String>>("KEYS *").concat()
    }

    fn url_of(&self, node: &Address) -> String {
        format!("redis://:{}@{node}", self.password())
    }
}

pub(super) fn ask<T: FromRedisValue>(connection: &mut Connection, words: &str) -> T {
    redis::Cmd::new().arg(words.split(' ').collect::<Vec<_>>()).query(connection).unwrap()
}

pub(super) fn calls(connection: &mut Connection, command: &str) -> u64 {
    let stats = ask::<InfoDict>(connection, "INFO commandstats")
        .get::<String>(&format!("cmdstat_{command}"));
    stats.map_or(0, |stats| stats.split(['=', ',']).nth(1).unwrap().parse().unwrap())
}
