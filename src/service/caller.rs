//! One request to a service, from its key to its outcome.

use std::io;
use std::num::NonZeroU64;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, StatusCode, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use smallvec::SmallVec;

use super::Site;
use super::pool::{Body, Pool};
use crate::app::{Found, Outcome, RequestError, Served, Source, Timings};
use crate::base::runtime::{CachedInstant, clock};
use crate::scenario::{Kind, Route, Template};
use crate::workload::keyspace::{Key, Keyspace, version_in};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// One worker's side of a service.
pub struct Caller {
    keyspace: Arc<Keyspace>,
    patience: Duration,
    pools: Vec<Pool>,
}

impl Caller {
    pub fn new(sites: &[Site], keyspace: Arc<Keyspace>, patience: Duration) -> Self {
        Self { keyspace, patience, pools: sites.iter().cloned().map(Pool::new).collect() }
    }

    /// Sends the read, or the write of a version, that the app of this number would have served.
    pub async fn call(
        &self,
        app: u32,
        route: &Route,
        (key, write): (Key, Option<NonZeroU64>),
        timings: &mut Timings,
    ) -> Outcome {
        let pool = &self.pools[app as usize % self.pools.len()];
        let request = self.request(&pool.site, route, key, write)?;
        let kind = self.keyspace.group(key).kind;
        let sought = (kind == Kind::String && write.is_none()).then_some(key);
        let exchange = exchange(pool, request, sought, timings);
        let answer = clock::before(CachedInstant::recent() + self.patience, exchange).await;
        CachedInstant::now();
        // Nothing tells how far a service got with a write, unless it says that it refused.
        let is_refused = answer.is_some_and(|it| it.is_ok_and(|it| it.0.is_client_error()));
        let outcome = answer.unwrap_or(Err(RequestError::Timeout)).and_then(|(status, version)| {
            let found = |source, version| Ok(Served::Read(Found { version, source }));
            match (status.as_u16(), write, kind) {
                (200..300, None, _) => found(Source::Service, version),
                (404, None, _) => found(Source::Miss, None),
                (200..300, _, Kind::Stock) => Ok(Served::Bought),
                (409 | 410, Some(_), Kind::Stock) => Ok(Served::SoldOut),
                (200..300, ..) => Ok(Served::Written),
                (429, ..) => Err(RequestError::Shed),
                _ => Err(RequestError::Failed(name_of(status))),
            }
        });
        timings.unknown = u16::from(outcome.is_err() && timings.commands > 0 && !is_refused);
        outcome
    }

    fn request(
        &self,
        site: &Site,
        route: &Route,
        key: Key,
        write: Option<NonZeroU64>,
    ) -> Result<Request<Body>, RequestError> {
        let mut path = Vec::with_capacity(64);
        path.extend_from_slice(site.base_path.as_bytes());
        self.keyspace.with_id(key, |id| {
            let id: SmallVec<u8, 32> = percent_encode(id, IN_PATH).flat_map(str::bytes).collect();
            route.path.fill(&id, b"", &mut path);
        });
        let value = write.filter(|_| self.keyspace.group(key).kind == Kind::String);
        let value = value.map(|version| self.keyspace.text_value(key, version.get()));
        let method = if write.is_some() { Method::POST } else { Method::GET };
        let method = route.method.clone().unwrap_or(method);

        let mut headers = site.headers.clone();
        if let Some(value) = &value {
            let kind =
                if matches!(value[0], b'{' | b'[') { "application/json" } else { "text/plain" };
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(kind));
        } else if !method.is_safe() {
            headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
        }
        let mut request = Request::new(value.map(Body::from).unwrap_or_default());
        let uri = Uri::from_maybe_shared(Bytes::from(path));
        *request.uri_mut() = uri.map_err(|_| RequestError::Failed("path too long"))?;
        *request.method_mut() = method;
        *request.headers_mut() = headers;
        Ok(request)
    }
}

/// The answer's status, and the version of the `sought` key if its body holds one.
async fn exchange(
    pool: &Pool,
    mut request: Request<Body>,
    sought: Option<Key>,
    timings: &mut Timings,
) -> Result<(StatusCode, Option<u64>), RequestError> {
    loop {
        let mut connection = match pool.take_idle() {
            Some(connection) => connection,
            None => Box::pin(pool.open()).await.map_err(unreachable)?,
        };
        let is_open = connection.socket.drive(connection.sender.ready()).await.is_ok();
        if !is_open && !connection.is_new {
            continue;
        }
        timings.commands = 1;
        match connection.socket.drive(connection.sender.try_send_request(request)).await {
            Ok(response) => {
                let status = response.status();
                let version = connection.socket.drive(read(response.into_body(), sought)).await?;
                pool.give_back(connection);
                return Ok((status, version));
            }
            // A connection that the service had closed while it was idle has sent nothing.
            Err(mut error) => match error.take_message().filter(|_| !connection.is_new) {
                Some(unsent) => (request, timings.commands) = (unsent, 0),
                None => return Err(broken(error.into_error())),
            },
        }
    }
}

async fn read(mut body: Incoming, sought: Option<Key>) -> Result<Option<u64>, RequestError> {
    let mut version = None;
    // The version may lie across two frames.
    let mut seam = SmallVec::<u8, { 2 * Template::VERSION_SIZE }>::new();
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(broken)?;
        if let (Some(key), Some(data), None) = (sought, frame.data_ref(), version) {
            let edge = data.len().min(Template::VERSION_SIZE);
            seam.extend_from_slice_copy(&data[..edge]);
            version = version_in(&seam, key).or_else(|| version_in(data, key));
            seam.extend_from_slice_copy(&data[edge.max(data.len() - edge)..]);
            seam.drain(..seam.len().saturating_sub(Template::VERSION_SIZE));
        }
    }
    Ok(version)
}

fn unreachable(error: io::Error) -> RequestError {
    RequestError::Failed(match error.raw_os_error() {
        Some(libc::EMFILE | libc::ENFILE | libc::EADDRNOTAVAIL) => "hotshard ran out of sockets",
        _ => "service unreachable",
    })
}

fn broken(error: hyper::Error) -> RequestError {
    if error.is_parse() { RequestError::Failed("not HTTP") } else { RequestError::ConnectionLost }
}

/// Such as `HTTP 503`.
fn name_of(status: StatusCode) -> &'static str {
    static NAMES: LazyLock<Vec<String>> =
        LazyLock::new(|| (0..1000).map(|code| format!("HTTP {code}")).collect());
    &NAMES[usize::from(status.as_u16())]
}
