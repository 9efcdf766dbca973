//! Where a server is, and how to log in to it.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use schemars::{Schema, json_schema};
use serde_json::Value;
use url::{Host, Url};

use super::secret::Secret;
use super::spelling::{Word, spelled_as_word};
use super::text::quote;

const DEFAULT_PORT: u16 = 6379;
const SENTINEL_PORT: u16 = 26379;
const IN_USERNAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'?').add(b'#').add(b'@');

spelled_as_word!(Address, ServerUrl);

/// Where a server listens. `Display` and `FromStr`: `host:port`, `[::1]:port` or a socket's path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Address {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

impl Address {
    pub fn loopback(port: u16) -> Self {
        Self::Tcp { host: Ipv4Addr::LOCALHOST.to_string(), port }
    }

    /// Whether it is on this machine, as far as its name tells.
    pub fn is_loopback(&self) -> bool {
        match self {
            Self::Tcp { host, .. } => match host.parse::<IpAddr>() {
                Ok(ip) => ip.to_canonical().is_loopback(),
                Err(_) => host.eq_ignore_ascii_case("localhost"),
            },
            Self::Unix(_) => true,
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "{host}:{port}"),
            Self::Unix(path) => write!(f, "{}", path.display()),
        }
    }
}

impl Word for Address {
    const NAME: &str = "Address";

    fn parse(text: &str) -> Result<Self, String> {
        if text.starts_with('/') {
            return Ok(Self::Unix(text.into()));
        }
        let tcp = text.rsplit_once(':').and_then(|(host, port)| {
            // A cluster node announces an IPv6 address without brackets.
            let host = host.strip_prefix('[').and_then(|ip| ip.strip_suffix(']')).unwrap_or(host);
            let valid = host.parse::<IpAddr>().is_ok() || Host::parse(host).is_ok();
            valid.then_some(Self::Tcp { host: host.to_owned(), port: port.parse().ok()? })
        });
        tcp.ok_or_else(|| {
            format!("expected `host:port`, `[::1]:port` or a socket's path, found {}", quote(text))
        })
    }

    fn write(&self) -> Value {
        self.to_string().into()
    }

    fn schema() -> Schema {
        json_schema!({"type": "string", "pattern": "^(/.*|.+:[0-9]+)$"})
    }
}

/// A Redis URL. `FromStr` parses it; `Display` leaves the password out.
#[derive(Clone, Debug, PartialEq)]
pub struct ServerUrl {
    pub address: Address,
    pub tls: bool,
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub database: u32,
    /// Whether `password` stood alone before the `@`, where a user's name could stand too.
    pub lone_word: bool,
    /// `REDISCLI_AUTH`, if a login may use it.
    pub env_password: Option<Secret>,
    /// Set if `address` is the first of some Sentinels.
    pub sentinel: Option<SentinelUrl>,
}

/// The rest of `redis+sentinel://host,host2/NAME`.
#[derive(Clone, Debug, PartialEq)]
pub struct SentinelUrl {
    pub others: Vec<Address>,
    /// The Sentinels' name for the primary.
    pub name: String,
}

/// The arguments of AUTH. With neither, there is no AUTH.
#[derive(Clone, Copy)]
pub struct Login<'a> {
    pub username: Option<&'a str>,
    pub password: Option<&'a str>,
}

impl ServerUrl {
    /// Every address that it names.
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        [&self.address].into_iter().chain(self.sentinel.iter().flat_map(|it| &it.others))
    }

    /// The URL with its password, for a program that must log in.
    pub fn reveal(&self) -> String {
        let shown = self.to_string();
        let Some(password) = &self.password else { return shown };
        let password = percent_encode(password.reveal().as_bytes(), IN_USERNAME);
        match (&self.address, &self.username) {
            (Address::Unix(_), _) if shown.contains('?') => format!("{shown}&password={password}"),
            (Address::Unix(_), _) => format!("{shown}?password={password}"),
            (_, Some(_)) => shown.replacen(":@", &format!(":{password}@"), 1),
            (_, None) => shown.replacen("://", &format!("://:{password}@"), 1),
        }
    }

    /// `rest` is `[login@]host[:port],.../NAME[/database]`.
    fn of_sentinels(scheme: &str, rest: &str) -> Result<Self, String> {
        let (login, place) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
        let (hosts, path) = place.split_once('/').unwrap_or((place, ""));
        let (name, database) = path.split_at(path.find(['/', '?']).unwrap_or(path.len()));
        let name = percent_decode_str(name).decode_utf8().ok().filter(|name| !name.is_empty());
        let name = name.ok_or(
            "it lacks the primary's name; write \
             `redis+sentinel://[user:password@]host[:port],host2[:port]/NAME[/database]`",
        )?;
        let parse = |host: &str| {
            let has_port = host.rsplit(']').next().is_some_and(|end| end.contains(':'));
            let port = if has_port { String::new() } else { format!(":{SENTINEL_PORT}") };
            Self::parse(&format!("{scheme}://{login}{host}{port}{database}"))
        };
        let mut urls = hosts.split(',').map(parse).collect::<Result<Vec<_>, _>>()?;
        let others = urls.drain(1..).map(|url| url.address).collect();
        Ok(Self { sentinel: Some(SentinelUrl { others, name: name.into() }), ..urls.remove(0) })
    }

    /// Takes the password from `REDISCLI_AUTH` if the URL has none.
    #[must_use]
    pub fn or_password_from_env(mut self) -> Self {
        let from_env = || std::env::var("REDISCLI_AUTH").ok().filter(|text| !text.is_empty());
        if self.password.is_none() || self.lone_word {
            self.env_password = from_env().map(Secret::new);
        }
        self
    }

    /// The ways to read the URL's login, in the order to try them. In `redis://word@host` the word
    /// is a password, as for redis-cli, or else the user whose password is in the environment.
    pub fn logins(&self) -> Vec<Login<'_>> {
        let own = self.password.as_ref().map(Secret::reveal);
        let from_env = self.env_password.as_ref().map(Secret::reveal);
        let mut logins =
            vec![Login { username: self.username.as_deref(), password: own.or(from_env) }];
        if self.lone_word && from_env.is_some() {
            logins.push(Login { username: own, password: from_env });
        }
        logins
    }
}

/// No message repeats any of the URL: in a malformed one, any part may be the password.
impl Word for ServerUrl {
    const NAME: &str = "RedisUrl";

    fn parse(text: &str) -> Result<Self, String> {
        const FORM: &str = "write `redis://[user:password@]host[:port][/database]`, `rediss://` \
                            for TLS or `unix:///path`, and percent-encode any of `/?#%` in a password";
        let malformed = |reason: &dyn fmt::Display| format!("not a Redis URL ({reason}); {FORM}");
        let decode = |part: &str| match percent_decode_str(part).decode_utf8() {
            Ok(text) => Ok(text.into_owned()),
            Err(_) => Err(malformed(&"it is not UTF-8")),
        };
        if let Some((scheme @ ("redis" | "rediss"), rest)) = text.split_once("+sentinel://") {
            return Self::of_sentinels(scheme, rest);
        }
        let url = Url::parse(text).map_err(|error| malformed(&error))?;
        if url.fragment().is_some() {
            return Err(malformed(&"it has a `#`"));
        }
        let (address, mut database) = match (url.scheme(), url.host()) {
            ("redis" | "rediss", Some(host)) => {
                let host = match host {
                    Host::Ipv6(ip) => ip.to_string(),
                    name => name.to_string(),
                };
                let port = url.port().unwrap_or(DEFAULT_PORT);
                (Address::Tcp { host, port }, url.path().trim_matches('/').to_owned())
            }
            ("redis" | "rediss", None) => return Err(malformed(&"it has no host")),
            ("unix" | "redis+unix", None) if url.path().starts_with('/') && url.path() != "/" => {
                (Address::Unix(decode(url.path())?.into()), String::new())
            }
            ("unix" | "redis+unix", _) => return Err(malformed(&"a socket needs its full path")),
            _ => return Err(malformed(&"unknown scheme")),
        };
        let mut username = decode(url.username())?;
        let mut password = decode(url.password().unwrap_or_default())?;
        for (name, value) in url.query_pairs() {
            match &*name {
                "db" => database = value.into_owned(),
                "user" => username = value.into_owned(),
                "pass" | "password" => password = value.into_owned(),
                _ => return Err(malformed(&"only `db`, `user` and `pass` may follow the `?`")),
            }
        }
        // redis-cli reads `redis://secret@host` as a password. A user alone is `user:@host`.
        let has_colon = text.rsplit_once('@').is_some_and(|(login, _)| login.ends_with(':'));
        let lone_word = !url.username().is_empty() && password.is_empty() && !has_colon;
        if lone_word {
            password = std::mem::take(&mut username);
        }
        Ok(Self {
            address,
            tls: url.scheme() == "rediss",
            username: Some(username).filter(|name| !name.is_empty()),
            password: Some(password).filter(|text| !text.is_empty()).map(Secret::new),
            lone_word,
            env_password: None,
            sentinel: None,
            database: match database.as_str() {
                "" => 0,
                number => number.parse().map_err(|_| malformed(&"the database is no number"))?,
            },
        })
    }

    fn write(&self) -> Value {
        self.to_string().into()
    }

    fn schema() -> Schema {
        json_schema!({"type": "string", "pattern": r"^(rediss?(\+sentinel)?|(redis\+)?unix):/"})
    }
}

impl fmt::Display for ServerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let user = self.username.as_ref().map(|name| percent_encode(name.as_bytes(), IN_USERNAME));
        let database = Some(self.database).filter(|&number| number != 0);
        match &self.address {
            Address::Tcp { .. } => {
                let scheme = if self.tls { "rediss" } else { "redis" };
                let user = user.map(|name| format!("{name}:@")).unwrap_or_default();
                let database = database.map(|number| format!("/{number}")).unwrap_or_default();
                let Some(SentinelUrl { name, .. }) = &self.sentinel else {
                    return write!(f, "{scheme}://{user}{}{database}", self.address);
                };
                let hosts: Vec<_> = self.addresses().map(Address::to_string).collect();
                let name = percent_encode(name.as_bytes(), IN_USERNAME);
                write!(f, "{scheme}+sentinel://{user}{}/{name}{database}", hosts.join(","))
            }
            Address::Unix(path) => {
                let path = percent_encode(path.as_os_str().as_encoded_bytes(), IN_PATH);
                let query =
                    [database.map(|n| format!("db={n}")), user.map(|u| format!("user={u}"))];
                let query = query.into_iter().flatten().collect::<Vec<_>>().join("&");
                write!(f, "unix://{path}{}{query}", if query.is_empty() { "" } else { "?" })
            }
        }
    }
}
