//! The HTTP side, on a thread of its own so that no client can hold up a trial.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;
use std::{io, thread};

use futures_util::{StreamExt, stream};
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::registry::Registry;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

const PATH: &str = "/metrics";
/// More wait in the listen queue, where they take none of the files that the apps need.
const MOST_CLIENTS: usize = 16;
/// A client's time to ask, and to read the answer.
const EXCHANGE_TIMEOUT: Duration = Duration::from_secs(5);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

pub struct Endpoint {
    pub url: String,
    /// The thread ends when this is dropped.
    _open: oneshot::Sender<!>,
}

impl Endpoint {
    pub fn open(address: SocketAddr, registry: Registry) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind(address))?;
        let url = format!("http://{}{PATH}", listener.local_addr()?);
        let (_open, closed) = oneshot::channel();
        thread::Builder::new().name("metrics".into()).spawn(move || {
            let clients = stream::poll_fn(|context| listener.poll_accept(context).map(Some));
            let clients = clients.take_until(closed);
            runtime.block_on(clients.for_each_concurrent(
                MOST_CLIENTS,
                async |client| match client {
                    Ok((client, _)) => answer(client, &registry).await,
                    Err(_) => sleep(PAUSE_AFTER_ERROR).await,
                },
            ));
        })?;
        Ok(Self { url, _open })
    }
}

async fn answer(client: TcpStream, registry: &Registry) {
    let service = service_fn(|request| std::future::ready(page(request.uri().path(), registry)));
    let exchange =
        http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(client), service);
    // A scrape that fails is the scraper's to report.
    let _ = timeout(EXCHANGE_TIMEOUT, exchange).await;
}

fn page(path: &str, registry: &Registry) -> hyper::http::Result<Response<String>> {
    if path != PATH {
        return Response::builder().status(StatusCode::NOT_FOUND).body(format!("See {PATH}\n"));
    }
    let mut text = String::new();
    prometheus_text::encode(&mut text, registry).expect("a String takes any write");
    Response::builder().header(CONTENT_TYPE, prometheus_text::CONTENT_TYPE).body(text)
}

/// A port alone means loopback.
pub fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = match text.strip_prefix(':').unwrap_or(text).parse::<u16>() {
        Ok(port) => Some((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.to_socket_addrs().ok().and_then(|mut found| found.next()),
    };
    address.ok_or("expected a port, or an address of this machine such as 0.0.0.0:9464")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_alone_listens_on_loopback() {
        let parse = |text| parse_address(text).ok().map(|address| address.to_string());
        for text in ["9464", ":9464"] {
            assert_eq!(parse(text).unwrap(), "127.0.0.1:9464");
        }
        for text in ["0.0.0.0:9464", "[::1]:9464"] {
            assert_eq!(parse(text).unwrap(), text);
        }
        assert_eq!(["", "70000", "127.0.0.1"].map(parse), [None, None, None]);
    }
}
