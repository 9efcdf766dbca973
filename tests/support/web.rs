//! A web service for tests, in threads of the test's own process.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use redis::IntoConnectionInfo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tempfile::TempDir;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: String,
    /// What hotshard gave the copy that got it.
    pub environment: HashMap<String, String>,
}

/// The status and the body. A status of 0 closes the connection with no answer.
pub type Answer = (u16, String);

#[derive(Clone)]
pub struct Web {
    answer: Arc<dyn Fn(&Request) -> Answer + Send + Sync>,
    seen: Arc<Mutex<Vec<Request>>>,
    dir: Arc<TempDir>,
}

impl Web {
    pub fn new(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        Self { answer: Arc::new(answer), seen: Arc::default(), dir: TempDir::new().unwrap().into() }
    }

    pub fn seen(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }

    /// Starts listening. With the folder of a certificate and its key, it speaks TLS.
    pub fn url(&self, certificates: Option<&Path>) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let tls = certificates.map(|dir| {
            let chain = vec![CertificateDer::from_pem_file(dir.join("cert.pem")).unwrap()];
            let key = PrivateKeyDer::from_pem_file(dir.join("key.pem")).unwrap();
            #[expect(deprecated, reason = "it is the provider that hotshard is built with")]
            let provider = rustls::crypto::ring::default_provider();
            let config = ServerConfig::builder_with_provider(provider.into());
            Arc::new(
                config
                    .with_safe_default_protocol_versions()
                    .unwrap()
                    .with_no_client_auth()
                    .with_single_cert(chain, key)
                    .unwrap(),
            )
        });
        self.listen(listener, HashMap::new(), tls);
        format!("http{}://localhost:{port}", if certificates.is_some() { "s" } else { "" })
    }

    /// A command that has this service listen at its `$PORT`, and then runs `rest`.
    pub fn command(&self, rest: &str) -> String {
        let (web, dir) = (self.clone(), self.dir.path().display());
        thread::spawn(move || {
            while Arc::strong_count(&web.dir) > 1 {
                for file in fs::read_dir(web.dir.path()).unwrap().map(|it| it.unwrap().path()) {
                    if file.extension().is_some_and(|it| it == "env") {
                        web.take_over(&fs::read_to_string(&file).unwrap());
                        fs::remove_file(file).unwrap();
                    }
                }
                thread::sleep(Duration::from_millis(10));
            }
        });
        format!("env >{dir}/$$ && mv {dir}/$$ {dir}/$$.env && {rest}")
    }

    fn take_over(&self, environment: &str) {
        let pairs = environment.lines().filter_map(|line| line.split_once('='));
        let environment: HashMap<String, String> =
            pairs.map(|(a, b)| (a.into(), b.into())).collect();
        // A copy that was restarted finds its port served already.
        if let Ok(listener) = TcpListener::bind(format!("127.0.0.1:{}", environment["PORT"])) {
            self.listen(listener, environment, None);
        }
    }

    fn listen(
        &self,
        listener: TcpListener,
        environment: HashMap<String, String>,
        tls: Option<Arc<ServerConfig>>,
    ) {
        let (answer, seen) = (self.answer.clone(), self.seen.clone());
        let handle = Arc::new(move |request: Request| {
            let request = Request { environment: environment.clone(), ..request };
            seen.lock().unwrap().push(request.clone());
            answer(&request)
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (handle, tls) = (handle.clone(), tls.clone());
                thread::spawn(move || match tls.map(|tls| ServerConnection::new(tls).unwrap()) {
                    Some(tls) => serve(StreamOwned::new(tls, stream), &*handle),
                    None => serve(stream, &*handle),
                });
            }
        });
    }
}

fn serve(stream: impl Read + Write, handle: &impl Fn(Request) -> Answer) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut lines = (&mut stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty());
        let first = lines.next()?;
        let [method, path, _] =
            first.split(' ').map(String::from).collect::<Vec<_>>().try_into().ok()?;
        let header =
            |line: String| line.split_once(": ").map(|(a, b)| (a.to_lowercase(), b.into()));
        let headers: HashMap<String, String> = lines.filter_map(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
        stream.read_exact(&mut body).ok()?;
        let body = String::from_utf8(body).unwrap();
        let (status, body) = handle(Request { method, path, headers, body, ..Request::default() });
        let answer = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        (status > 0).then_some(())?;
        stream.get_mut().write_all(answer.as_bytes()).ok()?;
    }
}

impl Request {
    pub fn id(&self) -> &str {
        self.path.rsplit('/').next().unwrap()
    }

    /// Runs a command at `$REDIS_URL`, over a connection that this thread keeps until it fails.
    pub fn redis<T: redis::FromRedisValue>(&self, words: &[&str]) -> redis::RedisResult<T> {
        thread_local!(static KEPT: std::cell::Cell<Option<redis::Connection>> = const { std::cell::Cell::new(None) });
        let open = || {
            let server = self.environment["REDIS_URL"].as_str().into_connection_info()?;
            let unnamed = server.redis_settings().clone().set_skip_set_lib_name();
            redis::Client::open(server.set_redis_settings(unnamed))?.get_connection()
        };
        let mut connection = KEPT.take().map_or_else(open, Ok)?;
        let answer = redis::Cmd::new().arg(words).query(&mut connection)?;
        KEPT.set(Some(connection));
        Ok(answer)
    }

    /// Answers with the value of `k:ID`.
    pub fn look_up(&self) -> Answer {
        match self.redis::<Option<String>>(&["GET", &format!("k:{}", self.id())]) {
            Ok(Some(value)) => (200, value),
            Ok(None) => (404, String::new()),
            Err(error) => (503, error.to_string()),
        }
    }
}
