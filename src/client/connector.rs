//! Opens a connection and logs in. Every connection to Redis is made here.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, ProtocolVersion, RedisConnectionInfo, cmd};
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio_rustls::TlsConnector;

use super::{Error, Reply, Scanner, tls};
use crate::scenario::{Address, ServerUrl, Tls};

const PATIENCE: Duration = Duration::from_secs(5);

pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

/// TCP, TLS or a unix socket: the request path does not know which.
pub type Stream = Box<dyn Transport>;

#[derive(Clone)]
pub struct Connector {
    url: ServerUrl,
    tls: Option<TlsConnector>,
    address_map: BTreeMap<Address, Address>,
    /// Until this is set, no packet goes to an address that is not loopback.
    pub allow_remote: bool,
}

impl Connector {
    pub fn new(
        url: ServerUrl,
        files: &Tls,
        address_map: BTreeMap<Address, Address>,
    ) -> Result<Self, Error> {
        let tls = url.tls.then(|| tls::connector(files)).transpose()?;
        Ok(Self { url, tls, address_map, allow_remote: false })
    }

    /// The address in the URL.
    pub fn seed(&self) -> &Address {
        &self.url.address
    }

    pub fn database(&self) -> u32 {
        self.url.database
    }

    /// Where to reach a node that `informant` names. No host means the informant's own.
    pub(super) fn resolve(&self, informant: &Address, host: &str, port: u16) -> Address {
        let host = match (host, informant) {
            ("" | "?", Address::Tcp { host, .. }) => host,
            ("" | "?", Address::Unix(_)) => "127.0.0.1",
            (host, _) => host,
        };
        let announced = Address::Tcp { host: host.into(), port };
        self.address_map.get(&announced).cloned().unwrap_or(announced)
    }

    /// With `replica_reads`, a cluster's replica answers reads instead of redirecting them.
    pub async fn open(&self, address: &Address, replica_reads: bool) -> Result<Stream, Error> {
        if !self.allow_remote && !address.is_loopback() {
            return Err(Error::Remote { address: address.clone() });
        }
        let opening = async {
            let mut stream =
                self.dial(address).await.map_err(|reason| self.unreachable(address, reason))?;
            self.log_in(&mut stream, address, replica_reads).await?;
            Ok(stream)
        };
        let late = |_| Err(self.unreachable(address, io::ErrorKind::TimedOut.into()));
        tokio::time::timeout(PATIENCE, opening).await.unwrap_or_else(late)
    }

    /// A connection of the `redis` crate, for all that is off the request path.
    pub async fn open_multiplexed(
        &self,
        address: &Address,
        protocol: ProtocolVersion,
        config: AsyncConnectionConfig,
    ) -> Result<MultiplexedConnection, Error> {
        let stream = self.open(address, false).await?;
        // Proxies hang up on the CLIENT command that would name the library.
        let settings =
            RedisConnectionInfo::default().set_protocol(protocol).set_skip_set_lib_name();
        let opened = MultiplexedConnection::new_with_config(&settings, stream, config).await;
        let (connection, driver) = opened.map_err(|error| Error::Refused {
            address: address.clone(),
            command: "HELLO 3".into(),
            reason: error.to_string(),
        })?;
        tokio::spawn(driver);
        Ok(connection)
    }

    async fn dial(&self, address: &Address) -> io::Result<Stream> {
        let (host, port) = match address {
            Address::Unix(path) => return Ok(Box::new(UnixStream::connect(path).await?)),
            Address::Tcp { host, port } => (host, *port),
        };
        let tcp = TcpStream::connect((host.as_str(), port)).await?;
        tcp.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return Ok(Box::new(tcp)) };
        let name = ServerName::try_from(host.clone()).map_err(io::Error::other)?;
        Ok(Box::new(tls.connect(name, tcp).await?))
    }

    async fn log_in(
        &self,
        stream: &mut Stream,
        address: &Address,
        replica_reads: bool,
    ) -> Result<(), Error> {
        let ServerUrl { username, password, database, .. } = &self.url;
        let password = password.as_ref().map(|password| password.reveal());
        // A user with no password logs in with any. With neither, PING shows if one is needed.
        let greeting = match (username, password) {
            (None, None) => ("PING", cmd("PING")),
            _ => ("AUTH", cmd("AUTH").arg(username).arg(password.unwrap_or_default()).clone()),
        };
        let select = (*database != 0).then(|| ("SELECT", cmd("SELECT").arg(database).clone()));
        let read_only = replica_reads.then(|| ("READONLY", cmd("READONLY")));
        for (name, command) in [Some(greeting), select, read_only].into_iter().flatten() {
            let refusal = exchange(stream, &command)
                .await
                .map_err(|reason| self.unreachable(address, reason))?;
            let address = address.clone();
            match (name, refusal) {
                (_, Some((_, reason))) if reason.starts_with("ERR max number of clients") => {
                    return Err(Error::Refused { address, command: "a connection".into(), reason });
                }
                // The text of an error can repeat the command's arguments, so AUTH's is not shown.
                ("AUTH", Some((code, _))) | (_, Some((code @ "NOAUTH", _))) => {
                    return Err(Error::Login { address, code });
                }
                ("PING", _) | (_, None) => {}
                (_, Some((_, reason))) => {
                    return Err(Error::Refused { address, command: name.into(), reason });
                }
            }
        }
        Ok(())
    }

    fn unreachable(&self, address: &Address, reason: io::Error) -> Error {
        let advice = if reason.get_ref().is_some_and(|cause| cause.is::<rustls::Error>()) {
            "If the server has its own authority or wants a client certificate, give them under `redis.tls`"
        } else if address == self.seed() {
            "Check that the server is running, and the URL: its host, its port, and rediss:// for TLS"
        } else {
            "A node announces this address; if it is reached at another, say so under `redis.address_map`"
        };
        Error::Unreachable { address: address.clone(), reason, advice }
    }
}

/// Sends one command, and returns the code and the text of its error, if it gets one.
async fn exchange(
    stream: &mut Stream,
    command: &Cmd,
) -> io::Result<Option<(&'static str, String)>> {
    stream.write_all(&command.get_packed_command()).await?;
    stream.flush().await?;
    let (mut scanner, mut buffer) = (Scanner::default(), [0; 256]);
    loop {
        let read = stream.read(&mut buffer).await?;
        if read == 0 {
            return Err(io::Error::other("the server hung up"));
        }
        match scanner.scan(&mut &buffer[..read]).map_err(io::Error::other)? {
            Some((Reply::Error(code), _)) => {
                return Ok(Some((code, String::from_utf8_lossy(scanner.error()).into())));
            }
            Some(_) => return Ok(None),
            None => {}
        }
    }
}
