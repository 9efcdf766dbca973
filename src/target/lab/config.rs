//! How the lab's servers are set up.

use std::collections::BTreeMap;
use std::path::Path;

use rand::distr::{Alphanumeric, SampleString};

use super::{Binary, Error};
use crate::base::{Address, Secret, ServerUrl};

/// Servers take these only as they start. All others go through CONFIG SET, where a value cannot
/// carry a second directive.
const START_ONLY: [&str; 3] = ["io-threads", "io-threads-do-reads", "tcp-backlog"];

/// A server lowers `maxclients` by itself to the open files that it is allowed.
/// After a diskless sync, Redis 7.0 can hold back the next write for a second.
/// A replica is left out of CLUSTER SLOTS until its primary has sent it something, such as a ping.
const EVERY_NODE: &str = r#"
bind 127.0.0.1
save ""
maxclients 65000
tcp-backlog 4096
repl-diskless-sync no
repl-ping-replica-period 1
"#;

/// Gossip is paced by the node timeout, so a cluster forms with a short one. Until it has formed,
/// a hiccup must not change who is primary.
const CLUSTER_NODE: &str = "
cluster-enabled yes
cluster-config-file nodes.conf
cluster-node-timeout 1000
cluster-replica-no-failover yes
cluster-migration-barrier 1000
";

/// Where a cluster goes on differing from the servers' defaults: a replica may be promoted however
/// far behind it is, and the other shards serve while one is down.
const CLUSTER_BEHAVIOUR: [(&str, &str); 2] =
    [("cluster-replica-validity-factor", "0"), ("cluster-require-full-coverage", "no")];

/// The file in which a cluster node remembers who it is.
pub(super) const IDENTITY_FILE: &str = "nodes.conf";

/// The servers' own default, in milliseconds.
const NODE_TIMEOUT: &str = "15000";

/// The servers to start.
#[derive(Clone, Debug)]
pub struct Spec {
    /// One is a standalone server; more are a cluster.
    pub shards: u32,
    /// Per shard.
    pub replicas: u32,
    /// Allow-listed settings, as CONFIG SET takes them.
    pub config: BTreeMap<String, String>,
}

#[derive(Debug)]
pub(super) struct Config {
    binary: Binary,
    spec: Spec,
    password: Secret,
}

impl Config {
    pub fn new(binary: &Binary, spec: &Spec) -> Result<Self, Error> {
        let password = Secret::new(Alphanumeric.sample_string(&mut rand::rng(), 32));
        let config = Self { binary: binary.clone(), spec: spec.clone(), password };
        let is_word = |value: &str| value.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if let Some((name, value)) = config.at_start().find(|(_, value)| !is_word(value)) {
            return Err(refusal(name, value, "it must be one word or number"));
        }
        Ok(config)
    }

    pub fn program(&self) -> &Path {
        self.binary.path()
    }

    pub fn password(&self) -> &str {
        self.password.reveal()
    }

    pub fn url(&self, address: Address) -> ServerUrl {
        let password = Some(self.password.clone());
        ServerUrl {
            address,
            tls: false,
            username: None,
            password,
            database: 0,
            lone_word: false,
            env_password: None,
        }
    }

    pub fn is_cluster(&self) -> bool {
        self.spec.shards > 1
    }

    /// The file that a node starts from. `primary` is the port that a standalone replica follows.
    pub fn file(&self, port: u16, primary: Option<u16>) -> String {
        let password = self.password();
        let mut text = format!("port {port}\nrequirepass {password}\nmasterauth {password}");
        text += EVERY_NODE;
        if self.is_cluster() {
            text += CLUSTER_NODE;
            text.extend(CLUSTER_BEHAVIOUR.map(|(name, value)| format!("{name} {value}\n")));
        }
        text.extend(primary.map(|primary| format!("replicaof 127.0.0.1 {primary}\n")));
        text.extend(self.at_start().map(|(name, value)| format!("{name} {value}\n")));
        text
    }

    /// What to CONFIG SET once a node has its role. The scenario's settings come last, and win.
    pub fn tuning(&self) -> Vec<(&str, &str)> {
        let mut settings = Vec::new();
        if self.is_cluster() {
            settings.push(("cluster-replica-no-failover", "no"));
            settings.push(("cluster-node-timeout", NODE_TIMEOUT));
        }
        settings.extend(self.scenario().filter(|(name, _)| !START_ONLY.contains(name)));
        settings
    }

    /// The lab's own settings that bear on behaviour, then the scenario's, which win.
    pub fn stated(&self) -> impl Iterator<Item = (&str, &str)> {
        CLUSTER_BEHAVIOUR.into_iter().filter(|_| self.is_cluster()).chain(self.scenario())
    }

    /// The scenario's setting that stopped a server from starting, going by its log.
    pub fn blame(&self, log: &str) -> Option<Error> {
        self.at_start().find_map(|(name, value)| {
            let (_, reason) =
                log.split_once(&format!(">>> '{}'", [name, value].join(" ").trim()))?;
            Some(refusal(name, value, reason.trim()))
        })
    }

    fn at_start(&self) -> impl Iterator<Item = (&str, &str)> {
        self.scenario().filter(|(name, _)| START_ONLY.contains(name))
    }

    pub fn scenario(&self) -> impl Iterator<Item = (&str, &str)> {
        self.spec.config.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

pub(super) fn refusal(name: &str, value: &str, reason: &str) -> Error {
    Error::Setting { name: name.to_owned(), value: value.to_owned(), reason: reason.to_owned() }
}
