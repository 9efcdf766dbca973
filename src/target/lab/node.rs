//! One server of the lab: its port, its folder, and starting it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use redis::{Cmd, FromRedisValue, cmd};

use super::config::{Config, IDENTITY_FILE, refusal};
use super::port::Port;
use super::server::Server;
use super::{Error, wait};
use crate::base::Address;
use crate::base::os::Process;
use crate::client::{self, Connector, Node};
use crate::scenario::Tls;

pub(super) const HOST: &str = "127.0.0.1";

const CONFIG_FILE: &str = "server.conf";
const LOG_FILE: &str = "server.log";
const LOG_LINES_SHOWN: usize = 8;

/// Another program can take a port between our check and the server's own bind.
const PORT_TRIES: usize = 5;

pub(super) struct LabNode {
    pub admin: Node,
    server: Server,
    port: Port,
    folder: PathBuf,
    config: Arc<Config>,
    /// The port that a standalone replica follows.
    primary: Option<u16>,
}

impl LabNode {
    /// Starts a server on a free port, in a folder of its own under `parent`.
    pub async fn launch(
        config: &Arc<Config>,
        parent: &Path,
        primary: Option<u16>,
    ) -> Result<Self, Error> {
        let mut tries = 1;
        loop {
            let port = Port::claim().map_err(Error::io("find a free port"))?;
            let folder = parent.join(port.number.to_string());
            let address = Address::Tcp { host: HOST.to_owned(), port: port.number };
            let connector =
                Connector::new(config.url(address.clone()), &Tls::default(), BTreeMap::new())?;
            let admin = Node::alone(connector.into(), address);
            let node = Self {
                admin,
                server: Server::default(),
                port,
                folder,
                config: config.clone(),
                primary,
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

    async fn boot(&self) -> Result<(), Error> {
        let log = self.prepare_folder().map_err(Error::io("write a server's files"))?;
        self.server.adopt(self.spawn(log).map_err(Error::io("run the server"))?);
        // The log, and not a ping: until it is ready, the port may be some other program's.
        wait::until("a server to start", || async {
            self.crashed().map_or_else(|| Ok(self.log().contains("eady to accept")), Err)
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
        fs::write(self.folder.join(CONFIG_FILE), self.config.file(self.port(), self.primary))?;
        File::create(self.folder.join(LOG_FILE))
    }

    fn spawn(&self, log: File) -> io::Result<Process> {
        Process::spawn(
            Command::new(self.config.program())
                .arg(CONFIG_FILE)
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

fn last_lines(log: &str) -> String {
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let shown = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
    format!("  {}", if shown.is_empty() { "(empty)".to_owned() } else { shown.join("\n  ") })
}
