//! Progress on stderr, and `--metrics`.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use crate::support::metrics::{FIRST, Scraped};
use crate::support::{Server, run, start_with, wait_until};

const TWO_PHASES: &str = r#"
redis: {capacity: 1000}
apps: {instances: 1, pool_timeout: 10s, timeout: 10s}
keys: {pattern: "item:$id", count: 100}
phases:
  - {name: calm, duration: 500ms, rate: 0.2x, arrivals: even}
  - {name: sale, duration: 500ms, rate: 0.8x, arrivals: even}
mitigations: [none, {name: again}]
"#;

#[test]
fn a_log_gets_one_plain_line_of_figures_for_each_phase() {
    let stderr = run(TWO_PHASES, &[]).stderr;
    let lines: Vec<_> = stderr.lines().map(str::trim).collect();
    assert_eq!((lines.len(), lines[0], lines[4]), (9, "[1/2] none", "[2/2] again"), "{stderr}");
    assert!(lines[1].starts_with("calm: offered 200/s, served 200/s (100%), p99 "), "{stderr}");
    assert!(lines[1].ends_with("x, 1s left") && lines[1].contains("shard-1 at 0."), "{stderr}");
    assert!(lines[2].starts_with("sale: offered 800/s, served 800/s (100%), p99 "), "{stderr}");
    assert!(lines[3].starts_with("in all: 100% served, p99 "), "{stderr}");
    assert!(!stderr.contains(['\x1b', '\r']));
    assert_eq!(run(TWO_PHASES, &["--quiet"]).stderr, "");
}

#[test]
fn a_blocked_or_closed_stderr_changes_nothing_that_runs() {
    for blocked in [true, false] {
        let (mut stderr, reader) = UnixStream::pair().unwrap();
        stderr.set_nonblocking(true).unwrap();
        while stderr.write(b"full").is_ok() {}
        stderr.set_nonblocking(false).unwrap();
        let reader = blocked.then_some(reader);

        let running = start_with("run", TWO_PHASES, |run| run.stderr(OwnedFd::from(stderr)));
        wait_until(|| running.dir.path().join("out/report.html").exists());
        drop(reader);
        assert_eq!(running.finish().trials().map(|trial| trial.total.ok), [500, 500]);
    }
}

#[test]
fn metrics_equal_the_result_though_a_client_stalls() {
    let scraped = Scraped::start();
    assert!(scraped.address.starts_with("127.0.0.1:"));
    let mut stalled = TcpStream::connect(&scraped.address).unwrap();
    stalled.write_all(b"GET /metr").unwrap();
    assert!(scraped.get("/").0.starts_with("HTTP/1.1 404"));
    assert!(scraped.get("/metrics").0.contains("text/plain; version=0.0.4"));

    let (page, ran) = scraped.after_first_trial();
    let sum = |name: &str, labels: &[(&str, &str)]| -> u64 {
        let series = page.lines().filter(|line| {
            let has = |(label, value): &(&str, &str)| line.contains(&format!("{label}={value:?}"));
            line.starts_with(&format!("hotshard_{name}{{"))
                && labels.iter().chain(&[("trial", FIRST)]).all(has)
        });
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap() as u64).sum()
    };
    let trial = &ran.result().trials[0];
    assert!(trial.total.ok > 0 && trial.total.shed > 0);
    for phase in &trial.phases {
        for (keys, stats) in [("hot", &phase.hot), ("bystanders", &phase.bystanders)] {
            let counted = ["ok", "shed", "timed_out", "failed"].map(|outcome| {
                sum(
                    "requests_total",
                    &[("phase", &phase.name), ("keys", keys), ("outcome", outcome)],
                )
            });
            assert_eq!(counted, [stats.ok, stats.shed, stats.timed_out, stats.failed], "{page}");
        }
    }

    let offered: u64 = trial.phases.iter().map(|phase| phase.stats.offered).sum();
    let shed: u64 = trial.phases.iter().map(|phase| phase.stats.shed).sum();
    assert_eq!(sum("latency_seconds_bucket", &[("le", "+Inf")]), offered - shed);
    assert_eq!(sum("generator_lag_seconds_count", &[]), offered);
    for (index, node) in trial.nodes.iter().enumerate() {
        let demand: u64 = trial.phases.iter().map(|phase| phase.demand[index]).sum();
        assert_eq!(sum("node_demand_total", &[("address", &node.address)]), demand);
    }
    let queries: u64 = trial.intervals.iter().map(|interval| interval.origin_queries).sum();
    assert_eq!((sum("origin_queries_total", &[]), queries > 0), (queries, true));
    assert_eq!(sum("node_capacity", &[]), 1000);
}

#[test]
fn a_metrics_port_that_is_taken_stops_the_run_before_any_load() {
    let (server, taken) = (Server::standalone(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    let ran = run(TWO_PHASES, &["--url", &server.url(), "--metrics", &address]);
    ran.assert_stopped(3, &format!("--metrics: cannot listen on {address}"));
    assert_eq!((server.calls("set"), server.calls("get"), ran.out().exists()), (0, 0, false));
}
