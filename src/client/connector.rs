//! Opens a connection and logs in. Every connection to Redis is made here.

use std::collections::BTreeMap;
use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, ProtocolVersion, RedisConnectionInfo, cmd};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};

use super::error::verb;
use super::reply::error_text;
use super::tls::{self, TlsClient};
use super::{Error, Reply, Scanner};
use crate::base::{Address, Login, Secret, ServerUrl};
use crate::scenario::Tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

/// TCP, TLS or a unix socket: the request path does not know which.
pub type Stream = Box<dyn Transport>;

#[cfg(test)]
type Dialer = std::sync::Arc<dyn Fn(&Address) -> io::Result<Stream> + Send + Sync>;

#[derive(Clone)]
pub struct Connector {
    url: ServerUrl,
    /// Which of the URL's logins is the right one, once that is known.
    login: OnceLock<usize>,
    tls: Option<TlsClient>,
    address_map: BTreeMap<Address, Address>,
    /// Until this is set, no packet goes to an address that is not loopback.
    pub allow_remote: bool,
    /// Replaces the network.
    #[cfg(test)]
    pub(super) dialer: Option<Dialer>,
}

impl Connector {
    pub fn new(
        url: ServerUrl,
        files: &Tls,
        address_map: BTreeMap<Address, Address>,
    ) -> Result<Self, Error> {
        let tls = url.tls.then(|| TlsClient::new(files)).transpose()?;
        Ok(Self {
            url,
            login: OnceLock::new(),
            tls,
            address_map,
            allow_remote: false,
            #[cfg(test)]
            dialer: None,
        })
    }

    /// The address in the URL.
    pub fn seed(&self) -> &Address {
        &self.url.address
    }

    pub(super) fn url(&self) -> &ServerUrl {
        &self.url
    }

    /// The URL of a server at `address`, with the login that has worked.
    pub fn url_of(&self, address: Address) -> ServerUrl {
        let Login { username, password } = self.known_login();
        ServerUrl {
            address,
            username: username.map(str::to_owned),
            password: password.map(Secret::new),
            lone_word: false,
            env_password: None,
            sentinel: None,
            ..self.url.clone()
        }
    }

    /// A Sentinel has no databases, and often no login.
    pub(super) fn for_sentinels(&self, logs_in: bool) -> Self {
        let mut url = ServerUrl { database: 0, ..self.url.clone() };
        if !logs_in {
            url = ServerUrl { username: None, password: None, env_password: None, ..url };
        }
        Self { url, login: OnceLock::new(), ..self.clone() }
    }

    pub fn database(&self) -> u32 {
        self.url.database
    }

    /// Where to reach a node that `source` announces. An empty host means that of `source`.
    pub(super) fn resolve(&self, source: &Address, host: &str, port: u16) -> Address {
        let host = match (host, source) {
            ("", Address::Tcp { host, .. }) => host,
            ("", Address::Unix(_)) => "127.0.0.1",
            (host, _) => host,
        };
        let announced = Address::Tcp { host: host.into(), port };
        self.address_map.get(&announced).cloned().unwrap_or(announced)
    }

    /// With `replica_reads`, a cluster's replica answers reads instead of redirecting them.
    pub async fn open(&self, address: &Address, replica_reads: bool) -> Result<Stream, Error> {
        let opening = async {
            let mut stream = self.dial(address).await?;
            self.log_in(&mut stream, address).await?;
            self.set_up(&mut stream, address, replica_reads).await?;
            Ok(stream)
        };
        let timed_out = |_| Err(self.unreachable(address, io::ErrorKind::TimedOut.into()));
        tokio::time::timeout(CONNECT_TIMEOUT, opening).await.unwrap_or_else(timed_out)
    }

    /// A connection of the `redis` crate, for everything off the request path.
    pub async fn open_multiplexed(
        &self,
        address: &Address,
        protocol: ProtocolVersion,
        config: AsyncConnectionConfig,
    ) -> Result<MultiplexedConnection, Error> {
        let stream = self.open(address, false).await?;
        // Proxies disconnect on the CLIENT command that would name the library.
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

    /// A connection that has not logged in.
    pub(super) async fn dial(&self, address: &Address) -> Result<Stream, Error> {
        if !self.allow_remote && !address.is_loopback() {
            return Err(Error::Remote { address: address.clone() });
        }
        self.transport(address).await.map_err(|reason| self.unreachable(address, reason))
    }

    /// What a new connection must send, with the login that has worked.
    pub(super) fn greeting(&self, replica_reads: bool) -> impl Iterator<Item = Cmd> {
        auth(self.known_login()).into_iter().chain(self.set_up_commands(replica_reads))
    }

    fn known_login(&self) -> Login<'_> {
        self.url.logins()[self.login.get().map_or(0, |it| *it)]
    }

    fn set_up_commands(&self, replica_reads: bool) -> impl Iterator<Item = Cmd> {
        let select = (self.database() != 0).then(|| cmd("SELECT").arg(self.database()).clone());
        select.into_iter().chain(replica_reads.then(|| cmd("READONLY")))
    }

    async fn transport(&self, address: &Address) -> io::Result<Stream> {
        #[cfg(test)]
        if let Some(dialer) = &self.dialer {
            return dialer(address);
        }
        let (host, port) = match address {
            Address::Unix(path) => return Ok(Box::new(UnixStream::connect(path).await?)),
            Address::Tcp { host, port } => (host, *port),
        };
        let tcp = TcpStream::connect((host.as_str(), port)).await?;
        tcp.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return Ok(Box::new(tcp)) };
        Ok(Box::new(tls.connect(host, tcp).await?))
    }

    async fn log_in(&self, stream: &mut Stream, address: &Address) -> Result<(), Error> {
        let mut first_refusal = None;
        for (index, login) in self.url.logins().into_iter().enumerate() {
            if self.login.get().is_some_and(|&known| known != index) {
                continue;
            }
            match self.try_login(stream, address, login).await? {
                Some(reason) => first_refusal = first_refusal.or(Some(reason)),
                None => {
                    self.login.get_or_init(|| index);
                    return Ok(());
                }
            }
        }
        Err(Error::Login { address: address.clone(), reason: first_refusal.unwrap_or_default() })
    }

    /// Returns why the server refused `login`, if it did.
    async fn try_login(
        &self,
        stream: &mut Stream,
        address: &Address,
        login: Login<'_>,
    ) -> Result<Option<String>, Error> {
        // With no login, PING shows if one is needed.
        let command = auth(login);
        let is_anonymous = command.is_none();
        let answer = exchange(stream, &command.unwrap_or_else(|| cmd("PING"))).await;
        let Some((code, text)) = answer.map_err(|error| self.unreachable(address, error))? else {
            return Ok(None);
        };
        let mut secrets = self.url.logins().into_iter().filter_map(|login| login.password);
        let repeats_secret = secrets.any(|secret| {
            text.to_lowercase().contains(&secret.to_lowercase().chars().take(8).collect::<String>())
        });
        let reason = if repeats_secret { code.to_owned() } else { text };
        // A server that is full, or in protected mode, says so and disconnects.
        if code == "ERR" && exchange(stream, &cmd("PING")).await.is_err() {
            return Err(Error::TurnedAway { address: address.clone(), reason });
        }
        Ok((!is_anonymous || code == "NOAUTH").then_some(reason))
    }

    async fn set_up(
        &self,
        stream: &mut Stream,
        address: &Address,
        replica_reads: bool,
    ) -> Result<(), Error> {
        for command in self.set_up_commands(replica_reads) {
            let answer = exchange(stream, &command).await;
            if let Some((_, reason)) = answer.map_err(|error| self.unreachable(address, error))? {
                let address = address.clone();
                let command = verb(&command);
                return Err(Error::Refused { address, command, reason });
            }
        }
        Ok(())
    }

    fn unreachable(&self, address: &Address, error: io::Error) -> Error {
        let advice = if self.url.addresses().any(|named| named == address) {
            "Check that the server is running, and the URL: its host, its port, and rediss:// for TLS"
        } else {
            "Check that this node is running. If it announces an address that cannot be reached from here, map it in `redis.address_map`"
        };
        let reason = tls::explain(&error).unwrap_or_else(|| format!("{error}. {advice}"));
        Error::Unreachable { address: address.clone(), reason }
    }
}

/// A user with no password logs in with any.
fn auth(Login { username, password }: Login<'_>) -> Option<Cmd> {
    username.or(password)?;
    Some(cmd("AUTH").arg(username).arg(password.unwrap_or_default()).clone())
}

/// Sends one command, and returns the code and the text of its error, if it gets one.
pub(super) async fn exchange(
    stream: &mut Stream,
    command: &Cmd,
) -> io::Result<Option<(&'static str, String)>> {
    stream.write_all(&command.get_packed_command()).await?;
    stream.flush().await?;
    let mut scanner = Scanner::default();
    let mut buffer = [0; 256];
    loop {
        let read = stream.read(&mut buffer).await?;
        if read == 0 {
            return Err(io::Error::other("the server hung up"));
        }
        match scanner.scan(&mut &buffer[..read]).map_err(io::Error::other)? {
            Some((Reply::Error(code), _)) => {
                return Ok(Some((code, error_text(scanner.error()))));
            }
            Some(_) => return Ok(None),
            None => {}
        }
    }
}
