//! Behind a real Twemproxy, which hangs up on INFO, CLUSTER and SCAN.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use crate::support::{Server, run, wait_until};

const SALE: &str = "
redis: {prefix: 'drill:'}
apps: {pool_timeout: 20s, timeout: 20s}
keys:
  - {name: items, pattern: 'item:$id', count: 500, zipf: 0, preload: 50%, writes: 30%}
  - {name: stock, pattern: 'stock:1', kind: stock, units: 100, writes: 100%}
phases: [{duration: 1s, rate: 1000, hot: {key: 'item:1', share: 20%}}]
mitigations: [none, scattering]";

#[test]
fn the_run_goes_on_cleans_up_and_says_what_it_could_not_see() {
    let (server, dir) = (Server::standalone(), tempfile::tempdir().unwrap());
    server.ask::<()>("SET item:1 mine");
    let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [proxy, stats] = ports.map(|port| port.local_addr().unwrap());
    let (backend, password) = (server.address(), server.password());
    let config = format!(
        "pool:\n  listen: {proxy}\n  redis: true\n  redis_auth: {password}\n  servers:\n    - {backend}:1\n"
    );
    fs::write(dir.path().join("proxy.yml"), config).unwrap();
    let mut nutcracker = Command::new("nutcracker")
        .args(["-c", "proxy.yml", "-a", "127.0.0.1", "-s", &stats.port().to_string()])
        .current_dir(&dir)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| TcpStream::connect(proxy).is_ok());
    let url = format!("redis://:{password}@{proxy}");
    let unstated = run(SALE, &["--url", &url]);
    let ran = run(SALE, &["--url", &url, "--set", "redis.spare_memory=10MB"]);
    nutcracker.kill().unwrap();
    nutcracker.wait().unwrap();

    unstated.assert_stopped(2, "redis.spare_memory");
    for trial in ran.trials::<2>() {
        assert_eq!((trial.total.ok, trial.stock.unwrap().sold), (trial.total.offered, 100));
    }
    assert!(ran.stdout.contains("INFO") && ran.stdout.contains("CLUSTER"), "{}", ran.stdout);
    assert_eq!(server.keys(), ["item:1"]);
}
