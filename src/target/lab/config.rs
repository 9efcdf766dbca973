//! How the lab's servers are set up.

use std::collections::BTreeMap;
use std::path::Path;

use rand::distr::{Alphanumeric, SampleString};

use super::{Binary, Error};
use crate::base::{Address, Secret, ServerUrl};
use crate::scenario::{Deployment, SENTINEL_SETTINGS};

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

/// As in most deployments, anyone may ask a Sentinel for the primary. Only the lab may command it.
const SENTINEL: &str = "
bind 127.0.0.1
user default on nopass &* +ping +auth +hello +client +role +info +subscribe +psubscribe \
+sentinel|get-master-addr-by-name +sentinel|master +sentinel|masters +sentinel|replicas \
+sentinel|slaves +sentinel|sentinels
";

/// The user as which replicas and Sentinels log in, by which a relay knows them from apps.
pub(super) const PEER: &str = "hotshard-peer";
/// The Sentinels' name for the primary.
pub(super) const PRIMARY_NAME: &str = "mymaster";

/// The file in which a cluster node remembers who it is.
pub(super) const IDENTITY_FILE: &str = "nodes.conf";

/// The servers' own default, in milliseconds.
const NODE_TIMEOUT: &str = "15000";

/// The servers to start.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    /// One is a standalone server; more are a cluster.
    pub shards: u32,
    /// Per shard.
    pub replicas: u32,
    /// Allow-listed settings, as CONFIG SET takes them.
    pub config: BTreeMap<String, String>,
    pub topology: Option<Deployment>,
    /// Whether each node announces a relay in place of its own port.
    pub relayed: bool,
}

/// What a process starts as. `primary` is the port that it follows or watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Start {
    Server { primary: Option<u16> },
    Sentinel { primary: u16 },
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
            sentinel: None,
        }
    }

    pub fn is_cluster(&self) -> bool {
        self.spec.shards > 1
    }

    /// An endpoint is a relay itself, and the only one that its clients need.
    pub fn has_relays(&self) -> bool {
        self.spec.relayed && self.spec.topology != Some(Deployment::Endpoint)
    }

    /// The file that a process starts from.
    pub fn file(&self, start: Start, port: u16, announced: u16) -> String {
        let text = match start {
            Start::Server { primary } => self.server_file(primary, announced),
            Start::Sentinel { primary } => self.sentinel_file(primary),
        };
        format!("port {port}\n{text}")
    }

    fn peer(&self) -> String {
        format!("user {PEER} on >{} ~* &* +@all\n", self.password())
    }

    fn sentinel_file(&self, primary: u16) -> String {
        let password = self.password();
        let mut text = format!("{SENTINEL}{}", self.peer());
        text += &format!("sentinel monitor {PRIMARY_NAME} 127.0.0.1 {primary} 2\n");
        text += &format!("sentinel sentinel-user {PEER}\nsentinel sentinel-pass {password}\n");
        let login = [("auth-user", PEER), ("auth-pass", password)];
        let settings = self.scenario().filter(|(name, _)| SENTINEL_SETTINGS.contains(name));
        let lines = login.into_iter().chain(settings);
        text.extend(lines.map(|(name, value)| format!("sentinel {name} {PRIMARY_NAME} {value}\n")));
        text
    }

    fn server_file(&self, primary: Option<u16>, announced: u16) -> String {
        let password = self.password();
        let mut text = format!("requirepass {password}\nmasterauth {password}");
        text += EVERY_NODE;
        if self.has_relays() || self.spec.topology == Some(Deployment::Sentinel) {
            text += &format!("{}masteruser {PEER}\n", self.peer());
        }
        if self.has_relays() {
            text += &format!("cluster-announce-port {announced}\n");
            text += &format!("replica-announce-port {announced}\n");
        }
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
        let is_later = |name| !START_ONLY.contains(&name) && !SENTINEL_SETTINGS.contains(&name);
        settings.extend(self.scenario().filter(|&(name, _)| is_later(name)));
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
