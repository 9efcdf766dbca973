//! Redis 8's HOTKEYS, for the `server` detector and for `scan`.

use std::path::PathBuf;

use hotshard::internals::Method;
use redis::Value;
use rustix::process::Signal;

use crate::support::detect::{
    assert_finds_both, findings, play, scan, start_scan, two_keys, under_traffic,
};
use crate::support::{Server, assert_within, run, trials, wait_until};

/// Where `.ci/install` puts it.
fn redis_8() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("target/tools/redis/bin/redis-server")
}

fn server(shards: u32) -> Server {
    Server::start_from(Some(redis_8()), shards, 0, &[("maxmemory-policy", "allkeys-lfu")])
}

#[test]
fn the_detector_finds_keys_on_a_cluster_and_leaves_no_collection() {
    let server = server(2);
    let (trial, detection, _) = play(&server, "{server: {hits: 100, window: 400ms}}");
    assert_finds_both(&trial);
    let asked =
        ["start", "get", "stop", "reset"].map(|verb| server.calls(&format!("hotkeys|{verb}")));
    // Before the load, each node is asked once.
    assert_eq!(detection.commands + 2, asked.iter().sum::<u64>());
    assert_eq!(server.ask_all::<Value>("HOTKEYS GET"), [Value::Nil, Value::Nil]);
    assert_eq!(server.calls("config|set"), 0);
}

#[test]
fn bytes_are_turned_into_hits() {
    let detectors =
        ["{server: {hits: 350, window: 500ms}}", "{server: {hits: 750, window: 500ms}}"];
    let [below, above] = trials(&two_keys(&detectors), &["--server", redis_8().to_str().unwrap()]);
    assert_finds_both(&below);
    assert!(above.costs.l1_hits < below.costs.l1_hits / 2);
}

#[test]
fn scan_prefers_hotkeys_and_leaves_no_collection() {
    let server = server(1);
    let url = server.url();
    let found = under_traffic(&server, || findings(&url, "--duration 500ms"));
    assert_eq!(found.method, Some(Method::Server));
    let hot = found.hot.iter().find(|hot| hot.key == "hot").unwrap();
    assert_within(hot.share_of_bytes.unwrap(), 0.6..=0.95);
    assert_eq!(server.ask::<Value>("HOTKEYS GET"), Value::Nil);

    let running = start_scan(&url, |command| command.args(["--duration", "5m"]));
    wait_until(|| server.ask::<Value>("HOTKEYS GET") != Value::Nil);
    running.signal(Signal::INT);
    running.finish().assert_stopped(130, "interrupted");
    assert_eq!(server.ask::<Value>("HOTKEYS GET"), Value::Nil);
}

#[test]
fn somebody_elses_collection_is_left_alone_whether_it_runs_or_has_ended() {
    let server = server(1);
    for theirs in ["HOTKEYS START METRICS 2 CPU NET", "HOTKEYS STOP"] {
        server.ask::<()>(theirs);
        server.ask::<()>("CONFIG RESETSTAT");
        assert_eq!(findings(&server.url(), "").method, Some(Method::Lfu));
        scan(&server.url(), "--method server").assert_stopped(2, "somebody else's");
        run(&two_keys(&["server"]), &["--url", &server.url()]).assert_stopped(2, "somebody else's");
        let changes = ["hotkeys|start", "hotkeys|stop", "hotkeys|reset"];
        assert_eq!(changes.map(|command| server.calls(command)), [0; 3]);
    }
}
