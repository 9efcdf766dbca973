//! TLS, unix sockets, IPv6 and database numbers, on a server that is set up by hand.

use tempfile::TempDir;

use crate::support::{PlainServer, free_port, run, start, start_with, trials, wait_until};
use crate::traffic::PATIENT;

const LOAD: &str = "keys: {pattern: 'k:$id', count: 100, size: {min: 8B, max: 100kB}, writes: 50%}\nphases: [{duration: 500ms, rate: 400, arrivals: even}]";

#[test]
fn tls_verifies_the_server_against_the_given_or_the_systems_roots() {
    let (redis, port) = PlainServer::with_tls("no");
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
    let (redis, port) = PlainServer::with_tls("yes");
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
    let redis = PlainServer::start(TempDir::new().unwrap(), &format!("--bind ::1 --port {port}"));
    for (url, database) in [
        (format!("{}?db=3", redis.socket_url()), "db3:"),
        (format!("redis://[::1]:{port}/5"), "db5:"),
    ] {
        let running =
            start(&format!("{PATIENT}\n{LOAD}"), &["--url", &url, "--set", "phases.0.duration=2s"]);
        wait_until(|| redis.ask::<String>("INFO keyspace").contains(database));
        assert_eq!(running.finish().trials::<1>()[0].total.ok, 800);
        assert!(!redis.ask::<String>("INFO keyspace").contains("db"));
    }
}
