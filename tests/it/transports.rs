//! TLS, unix sockets, IPv6 and database numbers, on a server that is set up by hand.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use crate::support::{run, start, start_with, trials, wait_until};
use crate::traffic::PATIENT;

const LOAD: &str = "keys: {pattern: 'k:$id', count: 100, size: {min: 8B, max: 100kB}, writes: 50%}\nphases: [{duration: 500ms, rate: 400, arrivals: even}]";

/// A server that always listens on `redis.sock` in its folder.
struct Redis {
    process: Child,
    dir: TempDir,
}

impl Redis {
    fn start(dir: TempDir, settings: &str) -> Self {
        let process = Command::new("redis-server")
            .current_dir(&dir)
            .args(["--save", "", "--unixsocket", "redis.sock"])
            .args(settings.split(' '))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        wait_until(|| dir.path().join("redis.sock").exists());
        Self { process, dir }
    }

    fn socket_url(&self) -> String {
        format!("redis+unix://{}", self.dir.path().join("redis.sock").display())
    }

    fn info(&self, section: &str) -> String {
        let mut connection =
            redis::Client::open(self.socket_url()).unwrap().get_connection().unwrap();
        redis::cmd("INFO").arg(section).query(&mut connection).unwrap()
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn free_port(host: &str) -> u16 {
    TcpListener::bind((host, 0)).unwrap().local_addr().unwrap().port()
}

/// Writes an authority, and a certificate for `localhost` that it has signed.
fn write_certificates(dir: &Path) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate =
        CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, &authority).unwrap();
    for (name, pem) in [
        ("ca.pem", authority.pem()),
        ("cert.pem", certificate.pem()),
        ("key.pem", key.serialize_pem()),
    ] {
        fs::write(dir.join(name), pem).unwrap();
    }
}

fn start_tls(client_certificates: &str) -> (Redis, u16) {
    let (dir, port) = (TempDir::new().unwrap(), free_port("127.0.0.1"));
    write_certificates(dir.path());
    let files = "--tls-ca-cert-file ca.pem --tls-cert-file cert.pem --tls-key-file key.pem";
    (
        Redis::start(
            dir,
            &format!(
                "--bind 127.0.0.1 --port 0 --tls-port {port} {files} --tls-auth-clients {client_certificates}"
            ),
        ),
        port,
    )
}

#[test]
fn tls_verifies_the_server_against_the_given_or_the_systems_roots() {
    let (redis, port) = start_tls("no");
    let (ca, url) = (redis.dir.path().join("ca.pem"), format!("rediss://localhost:{port}"));
    let trusting = format!("{PATIENT}\n{LOAD}\nredis: {{tls: {{ca: {ca:?}}}}}");
    let [trial] = trials(&trusting, &["--url", &url]);
    assert_eq!((trial.total.ok, trial.total.stale), (200, Some(0)));
    start_with("run", LOAD, |command| command.args(["--url", &url]).env("SSL_CERT_FILE", &ca))
        .finish()
        .trials::<1>();

    run(LOAD, &["--url", &url]).assert_stopped(3, "redis.tls");
    run(&trusting, &["--url", &url.replace("localhost", "127.0.0.1")])
        .assert_stopped(3, "not valid for name");
    run(LOAD, &["--url", &url.replace("rediss", "redis")]).assert_stopped(3, "rediss://");
}

#[test]
fn a_client_certificate_is_presented() {
    let (redis, port) = start_tls("yes");
    let [ca, cert, key] = ["ca.pem", "cert.pem", "key.pem"].map(|name| redis.dir.path().join(name));
    let with = |files: String| {
        run(
            &format!(
                "{PATIENT}\n{LOAD}\nredis: {{url: 'rediss://localhost:{port}', tls: {{{files}}}}}"
            ),
            &[],
        )
    };
    assert_eq!(
        with(format!("ca: {ca:?}, cert: {cert:?}, key: {key:?}")).trials::<1>()[0].total.ok,
        200
    );
    with(format!("ca: {ca:?}")).assert_stopped(3, "cannot reach");
    with(format!("ca: {key:?}")).assert_stopped(2, "holds no certificate");
}

#[test]
fn a_unix_socket_and_ipv6_reach_the_database_that_the_url_names() {
    let port = free_port("::1");
    let redis = Redis::start(TempDir::new().unwrap(), &format!("--bind ::1 --port {port}"));
    for (url, database) in [
        (format!("{}?db=3", redis.socket_url()), "db3:"),
        (format!("redis://[::1]:{port}/5"), "db5:"),
    ] {
        let running =
            start(&format!("{PATIENT}\n{LOAD}"), &["--url", &url, "--set", "phases.0.duration=2s"]);
        wait_until(|| redis.info("keyspace").contains(database));
        assert_eq!(running.finish().trials::<1>()[0].total.ok, 800);
        assert!(!redis.info("keyspace").contains("db"));
    }
}
