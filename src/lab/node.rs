//! One server of the lab: its port, its folder, and starting it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, FromRedisValue, RedisError, RedisResult};

use super::config::{Config, IDENTITY_FILE, refusal};
use super::port::Port;
use super::server::Server;
use super::{Error, wait};
use crate::os::Process;
use crate::scenario::Address;

pub(super) const HOST: &str = "127.0.0.1";

const CONFIG_FILE: &str = "server.conf";
const LOG_FILE: &str = "server.log";
const LOG_LINES_SHOWN: usize = 8;

/// Another program can take a port between the look and the server's own bind.
const PORT_TRIES: usize = 5;

#[derive(Debug)]
pub(super) struct Node {
    server: Server,
    port: Port,
    folder: PathBuf,
    config: Arc<Config>,
    /// The port that a standalone replica follows.
    primary: Option<u16>,
}

impl Node {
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
            let config = Arc::clone(config);
            let node = Self { server: Server::default(), port, folder, config, primary };
            match node.boot().await {
                Err(_) if tries < PORT_TRIES && node.log().contains("already in use") => tries += 1,
                booted => return booted.map(|()| node),
            }
        }
    }

    pub async fn revive(&self) -> Result<(), Error> {
        if self.server.is_killed() {
            self.boot().await?;
            self.tune().await?;
        }
        Ok(())
    }

    /// Applies the settings that would have hindered the start, and the scenario's.
    pub async fn tune(&self) -> Result<(), Error> {
        let mut connection = self.connect().await?;
        for (name, value) in self.config.tuning() {
            let set = redis::cmd("CONFIG").arg("SET").arg(name).arg(value).to_owned();
            set.exec_async(&mut connection).await.map_err(|error| match error.code() {
                Some(_) => refusal(name, value, error.detail().unwrap_or_default()),
                None => self.failure(error),
            })?;
        }
        Ok(())
    }

    pub fn port(&self) -> u16 {
        self.port.number
    }

    pub fn address(&self) -> Address {
        Address::Tcp { host: HOST.to_owned(), port: self.port() }
    }

    pub fn server(&self) -> Server {
        self.server.clone()
    }

    pub async fn connect(&self) -> Result<MultiplexedConnection, Error> {
        self.dial().await.map_err(|error| self.failure(error))
    }

    /// A connection that reports its errors as this node's.
    pub async fn session(&self) -> Result<Session<'_>, Error> {
        Ok(Session { node: self, connection: self.connect().await? })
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

    async fn dial(&self) -> RedisResult<MultiplexedConnection> {
        let url = format!("redis://:{}@{}", self.config.password(), self.address());
        let patient =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        redis::Client::open(url)?.get_multiplexed_async_connection_with_config(&patient).await
    }

    fn failure(&self, source: RedisError) -> Error {
        self.crashed().unwrap_or(Error::Command { address: self.address(), source })
    }

    /// A server quotes its settings when it rejects one, so the password is taken out.
    fn log(&self) -> String {
        let log = fs::read(self.folder.join(LOG_FILE)).unwrap_or_default();
        String::from_utf8_lossy(&log).replace(self.config.password(), "***")
    }
}

pub(super) struct Session<'a> {
    pub node: &'a Node,
    connection: MultiplexedConnection,
}

impl Session<'_> {
    pub async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Error> {
        let reply = command.query_async(&mut self.connection.clone()).await;
        reply.map_err(|error| self.node.failure(error))
    }
}

fn last_lines(log: &str) -> String {
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let shown = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
    format!("  {}", if shown.is_empty() { "(empty)".to_owned() } else { shown.join("\n  ") })
}
