//! One server of the lab: its port, its folder, and starting it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use redis::{Cmd, FromRedisValue, cmd};

use super::config::{Config, IDENTITY_FILE, PEER, Start, refusal};
use super::relay::Relay;
use super::server::Server;
use super::{Error, wait};
use crate::base::Address;
use crate::base::os::{Port, Process};
use crate::base::text::last_lines;
use crate::client::{self, Connector, Node};
use crate::scenario::Tls;

pub(super) const HOST: &str = "127.0.0.1";

const CONFIG_FILE: &str = "server.conf";
const LOG_FILE: &str = "server.log";

/// Another program can take a port between our check and the server's own bind.
const PORT_TRIES: usize = 5;

pub(super) struct LabNode {
    pub admin: Node,
    server: Server,
    port: Port,
    folder: PathBuf,
    config: Arc<Config>,
    start: Start,
    pub relay: Option<Relay>,
}

impl LabNode {
    /// Starts a server on a free port, in a folder of its own under `parent`.
    pub async fn launch(config: &Arc<Config>, parent: &Path, start: Start) -> Result<Self, Error> {
        let mut tries = 1;
        loop {
            let port = Port::claim().map_err(Error::io("find a free port"))?;
            let folder = parent.join(port.number.to_string());
            let address = Address::loopback(port.number);
            let is_sentinel = matches!(start, Start::Sentinel { .. });
            let mut url = config.url(address.clone());
            url.username = is_sentinel.then(|| PEER.to_owned());
            let connector = Connector::new(url, &Tls::default(), BTreeMap::new())?;
            let relay = (config.has_relays() && !is_sentinel).then(|| Relay::start(port.number));
            let admin = Node::alone(connector.into(), address);
            let node = Self {
                admin,
                server: Server::default(),
                port,
                folder,
                config: config.clone(),
                start,
                relay: relay.transpose().map_err(Error::io("start a relay"))?,
            };
            match node.boot().await {
                Err(_) if tries < PORT_TRIES && node.log().contains("already in use") => tries += 1,
                booted => return booted.map(|()| node),
            }
        }
    }

    pub async fn revive(&self) -> Result<(), Error> {
        if self.server.is_killed() {
            self.boot().await?;
            self.admin.hang_up();
            self.tune().await?;
        }
        Ok(())
    }

    /// Applies the settings that would have hindered the start, and the scenario's.
    pub async fn tune(&self) -> Result<(), Error> {
        for (name, value) in self.config.tuning() {
            match self.ask(cmd("CONFIG").arg(("SET", name, value))).await {
                Err(Error::Command(client::Error::Refused { reason, .. })) => {
                    return Err(refusal(name, value, &reason));
                }
                set => set?,
            }
        }
        Ok(())
    }

    pub fn port(&self) -> u16 {
        self.port.number
    }

    /// The port that it tells others to use.
    pub fn announced_port(&self) -> u16 {
        self.relay.as_ref().map_or(self.port(), Relay::port)
    }

    pub fn address(&self) -> Address {
        self.admin.address.clone()
    }

    pub fn server(&self) -> Server {
        self.server.clone()
    }

    pub async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Error> {
        self.explain(self.admin.ask(command)).await
    }

    /// If `work` fails because the server has died, says that, with its log.
    pub async fn explain<T>(
        &self,
        work: impl Future<Output = Result<T, client::Error>>,
    ) -> Result<T, Error> {
        work.await.map_err(|error| self.crashed().unwrap_or(error.into()))
    }

    pub fn crashed(&self) -> Option<Error> {
        let status = self.server.exit()?;
        let log = self.log();
        Some(self.config.blame(&log).unwrap_or_else(|| Error::Died {
            address: self.address(),
            status,
            log: last_lines(&log),
        }))
    }

    fn is_sentinel(&self) -> bool {
        matches!(self.start, Start::Sentinel { .. })
    }

    async fn boot(&self) -> Result<(), Error> {
        let log = self.prepare_folder().map_err(Error::io("write a server's files"))?;
        self.server.adopt(self.spawn(log).map_err(Error::io("run the server"))?);
        // The log, and not a ping: until it is ready, the port may be some other program's.
        let ready = if self.is_sentinel() { "+monitor" } else { "eady to accept" };
        wait::until("a server to start", || async {
            self.crashed().map_or_else(|| Ok(self.log().contains(ready)), Err)
        })
        .await
    }

    /// Leaves only the node's identity and settings, and returns its new log. Even with saving
    /// off, a sync leaves a snapshot that the next start would load.
    fn prepare_folder(&self) -> io::Result<File> {
        let identity = fs::read(self.folder.join(IDENTITY_FILE));
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        fs::create_dir(&self.folder)?;
        if let Ok(identity) = identity {
            fs::write(self.folder.join(IDENTITY_FILE), identity)?;
        }
        let settings = self.config.file(self.start, self.port(), self.announced_port());
        fs::write(self.folder.join(CONFIG_FILE), settings)?;
        File::create(self.folder.join(LOG_FILE))
    }

    fn spawn(&self, log: File) -> io::Result<Process> {
        Process::spawn(
            Command::new(self.config.program())
                .arg(CONFIG_FILE)
                .args(self.is_sentinel().then_some("--sentinel"))
                .current_dir(&self.folder)
                // Newer servers refuse to start under a locale that is not installed.
                .env("LC_ALL", "C")
                .stdin(Stdio::null())
                .stdout(log.try_clone()?)
                .stderr(log),
        )
    }

    /// A server quotes its settings when it rejects one, so the password is taken out.
    fn log(&self) -> String {
        let log = fs::read(self.folder.join(LOG_FILE)).unwrap_or_default();
        String::from_utf8_lossy(&log).replace(self.config.password(), "***")
    }
}
