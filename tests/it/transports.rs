//! TLS, unix sockets, IPv6 and database numbers, on a server that is set up by hand.

use tempfile::TempDir;

use crate::support::detect::scan;
use crate::support::{PlainServer, free_port, run, run_tls, start, start_with, wait_until};
use crate::traffic::PATIENT;

const LOAD: &str = "keys: {pattern: 'k:$id', count: 100, size: {min: 8B, max: 100kB}, writes: 50%}\nphases: [{duration: 500ms, rate: 400, arrivals: even}]";

#[test]
fn tls_verifies_the_server_against_the_given_or_the_systems_roots() {
    let (redis, port) = PlainServer::with_tls("no");
    let (dir, url) = (redis.dir.path(), format!("rediss://localhost:{port}"));
    let [trial] = run_tls(dir, &url, "ca=ca.pem").trials();
    assert_eq!((trial.total.ok, trial.total.stale), (200, Some(0)));
    start_with("run", LOAD, |command| {
        command.args(["--url", &url]).env("SSL_CERT_FILE", dir.join("ca.pem"))
    })
    .finish()
    .trials::<1>();

    run(LOAD, &["--url", &url]).assert_stopped(3, "not trusted (CN=test authority)");
    run(LOAD, &["--url", &url.replace("rediss", "redis")]).assert_stopped(3, "rediss://");
}

#[test]
fn server_name_is_the_name_that_a_certificate_must_bear() {
    let (redis, port) = PlainServer::with_tls("no");
    let (dir, url) = (redis.dir.path(), format!("rediss://127.0.0.1:{port}"));
    run_tls(dir, &url, "ca=ca.pem")
        .assert_stopped(3, "only for localhost. Set `redis.tls.server_name`");
    run_tls(dir, &url, "ca=ca.pem server_name=localhost").trials::<1>();
    run_tls(dir, &url, "ca=cert.pem server_name=other").assert_stopped(3, "not valid for name");
    let flags = format!("--only big --tls-ca {}/ca.pem", dir.display());
    scan(&url, &flags).assert_stopped(3, "--tls-server-name");
    scan(&url, &format!("{flags} --tls-server-name localhost")).assert_stopped(0, "");
}

#[test]
fn a_client_certificate_is_presented() {
    let (redis, port) = PlainServer::with_tls("yes");
    let with = |tls: &str| run_tls(redis.dir.path(), &format!("rediss://localhost:{port}"), tls);
    assert_eq!(with("ca=ca.pem cert=cert.pem key=key.pem").trials::<1>()[0].total.ok, 200);
    with("ca=ca.pem").assert_stopped(3, "cannot reach");
    with("ca=key.pem").assert_stopped(2, "holds no certificate");
    with("ca=ca.pem cert=ca.pem key=key.pem").assert_stopped(2, "is not the key of");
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
