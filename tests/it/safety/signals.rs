//! Signals, and a server that has stopped answering.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use hotshard::results::Run;
use rustix::process::Signal;
use tempfile::TempDir;

use super::LONG;
use crate::support::{Running, Server, start, wait_until};

/// Reads stderr up to the line that says what the run waits for, with its result saved.
fn await_waiting(running: &mut Running) -> String {
    await_line(running, "What was measured is saved")
}

fn await_line(running: &mut Running, words: &str) -> String {
    let mut lines = BufReader::new(running.child.stderr.as_mut().unwrap()).lines();
    lines.find_map(|line| line.ok().filter(|line| line.contains(words))).unwrap()
}

#[test]
fn a_hangup_cleans_up_and_saves_unless_nohup_has_asked_otherwise() {
    let server = Server::standalone();
    let running = start(LONG, &["--url", &server.url()]);
    wait_until(|| server.calls("get") > 10);
    running.signal(Signal::HUP);
    let ran = running.finish();
    assert_eq!((ran.code, ran.result().trials.len(), server.keys().len()), (Some(130), 1, 0));

    let (dir, gets) = (TempDir::new().unwrap(), server.calls("get"));
    fs::write(dir.path().join("s.yaml"), LONG.replace("1m", "2s")).unwrap();
    let mut nohup = Command::new("nohup");
    nohup.args([
        env!("CARGO_BIN_EXE_hotshard"),
        "run",
        "s.yaml",
        "--out",
        "out",
        "--url",
        &server.url(),
    ]);
    let child =
        nohup.current_dir(&dir).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let running = Running { dir, child };
    wait_until(|| server.calls("get") > gets + 10);
    running.signal(Signal::HUP);
    running.finish().trials::<1>();
}

#[test]
fn with_a_silent_server_it_saves_first_says_what_it_waits_for_and_gives_up() {
    let server = Server::standalone();
    let yaml = "keys: {pattern: k, kind: counter, writes: 50%}\nphases: {duration: 3s, rate: 100}";
    let mut running = start(yaml, &["--url", &server.url(), "--quiet"]);
    wait_until(|| server.calls("incr") > 10);
    server.lab.freeze(&server.address());
    assert!(await_waiting(&mut running).contains(&server.address().to_string()));
    assert!(Run::open(&running.dir.path().join("out")).unwrap().trials[0].total.ok > 10);
    let ran = running.finish();
    ran.assert_stopped(3, "could not be removed");
    assert!(ran.out().join("summary.png").exists());
}

#[test]
fn a_second_ctrl_c_leaves_without_the_clean_up_and_the_result_is_there() {
    let server = Server::standalone();
    let mut running = start(LONG, &["--url", &server.url()]);
    wait_until(|| server.calls("get") > 10);
    server.lab.freeze(&server.address());
    running.signal(Signal::INT);
    await_waiting(&mut running);
    running.signal(Signal::INT);
    let ran = running.finish();
    assert!(ran.code == Some(130) && ran.result().trials[0].total.ok > 5);
    assert!(!ran.out().join("summary.png").exists());
}

#[test]
fn one_signal_that_is_delivered_twice_still_cleans_up() {
    let server = Server::standalone();
    let running = start(LONG, &["--url", &server.url()]);
    wait_until(|| server.calls("get") > 10);
    for signal in [Signal::HUP, Signal::HUP, Signal::TERM, Signal::TERM] {
        running.signal(signal);
        thread::sleep(Duration::from_millis(10));
    }
    let ran = running.finish();
    assert!(
        ran.code == Some(130) && server.keys().is_empty() && ran.out().join("summary.png").exists()
    );
}

#[test]
fn slices_give_up_on_a_silent_server_too() {
    let server = Server::standalone();
    let (url, yaml) = (server.url(), LONG.replace("1m", "3s"));
    let slices = ["0/2", "1/2"].map(|slice| {
        start(&yaml, &["--url", &url, "--slice", slice, "--start-at", "2020-01-01T00:00:00Z"])
    });
    wait_until(|| server.stat("keyspace_hits") > 30);
    server.lab.freeze(&server.address());
    for ran in slices.map(Running::finish) {
        ran.assert_stopped(3, "has stopped answering");
        assert!(ran.stderr.contains("Waiting for") && !ran.result().complete);
    }
}

#[test]
fn a_long_timeout_and_the_first_ctrl_c_each_get_a_line_that_claims_no_save() {
    let server = Server::standalone();
    let yaml = "keys: {pattern: k}\napps: {timeout: 1m}\nphases: {duration: 2s, rate: 100}";
    let mut running = start(yaml, &["--url", &server.url(), "--quiet"]);
    wait_until(|| server.calls("get") > 10);
    server.lab.freeze(&server.address());
    let line = await_line(&mut running, "Waiting for");
    assert!(line.contains("the last requests") && !line.contains("saved"), "{line}");
    running.signal(Signal::INT);
    assert!(await_line(&mut running, "Stopping").contains("\"hotshard:"));
    running.signal(Signal::KILL);
    running.finish();
}

#[test]
fn the_clean_up_follows_a_failover_away_from_a_frozen_primary() {
    let server = Server::start(3, 1, &[]);
    let nodes = server.lab.addresses();
    let yaml = "keys: {pattern: 'k:$id', count: 300}\nphases: {duration: 2s, rate: 100}";
    let mut running = start(yaml, &["--url", &server.url(), "--quiet"]);
    wait_until(|| server.calls("get") > 10);
    server.lab.freeze(&nodes[1]);
    await_waiting(&mut running);
    server.ask_at::<()>(&nodes[4], "CLUSTER FAILOVER TAKEOVER");
    running.finish().trials::<1>();
    assert_eq!([0, 2, 4].map(|node| server.ask_at::<u64>(&nodes[node], "DBSIZE")), [0; 3]);
}
