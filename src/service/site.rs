//! Where a service is, and what every request to it carries.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use hyper::header::{HOST, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use tokio::net::{TcpStream, lookup_host};
use url::{Position, Url};

use super::Error;
use crate::base::Address;
use crate::client::{Stream, TlsClient};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// hyper frames each request itself.
const FRAMING: [&str; 2] = ["content-length", "transfer-encoding"];

/// `--header`. The values are secrets, which `Debug` does not show.
#[derive(Clone, Debug, Default)]
pub struct Headers(HeaderMap);

impl Headers {
    /// Each line is `Name: value`. The error repeats none of it.
    pub fn parse(lines: &[String]) -> Result<Self, String> {
        let mut headers = HeaderMap::new();
        for (line, number) in lines.iter().zip(1..) {
            let (name, mut value) = header(line).ok_or(format!(
                "--header number {number}: expected 'Name: value' on one line, and no \
                 Content-Length or Transfer-Encoding"
            ))?;
            value.set_sensitive(true);
            headers.append(name, value);
        }
        Ok(Self(headers))
    }

    /// The last word of each value: the token after `Bearer`.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.0.values().filter_map(|value| value.to_str().ok()?.split_whitespace().last())
    }

    /// `line` without its value.
    pub fn hide(line: &str) -> String {
        header(line)
            .map_or("***".into(), |_| format!("{}: ***", line.split(':').next().unwrap_or("")))
    }
}

fn header(line: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':')?;
    let name: HeaderName = name.trim().parse().ok()?;
    (!FRAMING.contains(&name.as_str())).then_some((name, value.trim().parse().ok()?))
}

pub fn address_of(url: &Url) -> Address {
    Address::Tcp { host: host_of(url), port: url.port_or_known_default().unwrap_or_default() }
}

fn host_of(url: &Url) -> String {
    url.host_str().unwrap_or_default().trim_matches(['[', ']']).into()
}

/// One copy of a service, or the URL of one that is running.
#[derive(Clone)]
pub struct Site {
    /// Tried in order.
    addresses: Vec<SocketAddr>,
    tls: Option<(TlsClient, String)>,
    /// What goes before each route.
    pub(super) base_path: String,
    pub(super) headers: HeaderMap,
}

impl Site {
    pub fn local(address: SocketAddr, headers: &Headers) -> Self {
        Self::new(vec![address], &address.to_string(), headers)
    }

    /// Looks the host up, once for the trial, and makes sure that it takes a connection.
    pub async fn find(url: &Url, headers: &Headers, allow_remote: bool) -> Result<Self, Error> {
        if !allow_remote && !address_of(url).is_loopback() {
            return Err(Error::Remote(url.to_string()));
        }
        let reach = async {
            let addresses = lookup_host(address_of(url).to_string()).await?.collect();
            let tls =
                (url.scheme() == "https").then(|| (TlsClient::with_system_roots(), host_of(url)));
            let site = Self {
                tls,
                base_path: url.path().trim_end_matches('/').into(),
                ..Self::new(addresses, &url[Position::BeforeHost..Position::AfterPort], headers)
            };
            site.connect().await.map(|_| site)
        };
        let reached = tokio::time::timeout(CONNECT_TIMEOUT, reach).await;
        reached.unwrap_or_else(|late| Err(late.into())).map_err(|error: io::Error| {
            let advice = match error.kind() {
                io::ErrorKind::InvalidData => {
                    "Check that the port speaks TLS. To trust another authority than the system's, \
                     name its PEM file in SSL_CERT_FILE"
                }
                _ => "Check that it is running, and the URL",
            };
            Error::Unreachable { url: url.to_string(), reason: format!("{error}. {advice}") }
        })
    }

    fn new(addresses: Vec<SocketAddr>, host: &str, given: &Headers) -> Self {
        let mut headers = HeaderMap::new();
        headers.extend(host.parse().ok().map(|host| (HOST, host)));
        headers.insert(USER_AGENT, HeaderValue::from_static("hotshard"));
        headers.extend(given.0.clone());
        Self { addresses, tls: None, base_path: String::new(), headers }
    }

    pub(super) async fn connect(&self) -> io::Result<Stream> {
        let tcp = TcpStream::connect(&self.addresses[..]).await?;
        tcp.set_nodelay(true)?;
        let Some((tls, host)) = &self.tls else { return Ok(Box::new(tcp)) };
        Ok(Box::new(tls.connect(host, tcp).await?))
    }
}
