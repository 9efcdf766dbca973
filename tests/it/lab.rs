//! The lab, on the server that `HOTSHARD_TEST_SERVER` names or else the one on PATH.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hotshard::internals::{Address, Binary, Lab, LabError, Share, Spec};
use redis::{FromRedisValue, InfoDict, Value};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use tokio::time::{sleep, timeout};

pub fn binary() -> Binary {
    Binary::find(crate::support::server_binary().as_deref()).unwrap()
}

fn spec(shards: u32, replicas: u32, config: &[(&str, &str)]) -> Spec {
    let config = config.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Spec { shards, replicas, config, ..Spec::default() }
}

async fn start(spec: Spec) -> (Lab, Vec<Address>) {
    let lab = Lab::start(&binary(), &spec).await.unwrap();
    let addresses = lab.addresses();
    (lab, addresses)
}

pub async fn try_ask<T: FromRedisValue>(
    lab: &Lab,
    node: &Address,
    words: &str,
) -> Result<T, LabError> {
    let mut command = redis::Cmd::new();
    command.arg(words.split(' ').collect::<Vec<_>>());
    lab.ask(node, &command).await
}

pub async fn ask<T: FromRedisValue>(lab: &Lab, node: &Address, words: &str) -> T {
    try_ask(lab, node, words).await.unwrap()
}

pub async fn info<T: FromRedisValue>(lab: &Lab, node: &Address, field: &str) -> T {
    ask::<InfoDict>(lab, node, "INFO").await.get(field).unwrap()
}

pub async fn setting(lab: &Lab, node: &Address, name: &str) -> String {
    ask::<(String, String)>(lab, node, &format!("CONFIG GET {name}")).await.1
}

pub async fn answers_within(limit: Duration, lab: &Lab, node: &Address) -> bool {
    timeout(limit, ask::<()>(lab, node, "PING")).await.is_ok()
}

async fn pid(lab: &Lab, node: &Address) -> Pid {
    Pid::from_raw(info(lab, node, "process_id").await).unwrap()
}

#[tokio::test]
async fn a_cluster_starts_with_even_slots_and_every_replica_known_to_every_node() {
    let (lab, nodes) = start(spec(3, 2, &[])).await;
    assert_eq!(nodes.len(), 9);
    for node in &nodes {
        let ranges: Vec<Vec<Value>> = ask(&lab, node, "CLUSTER SLOTS").await;
        let seen: Vec<_> = ranges.iter().map(|range| (range[0].clone(), range.len() - 2)).collect();
        assert_eq!(seen, [0, 5461, 10_923].map(|first| (Value::Int(first), 3)));
    }
    // These keys are in slots 3300, 7365 and 15495.
    for (primary, key) in nodes.iter().zip(["b", "c", "a"]) {
        ask::<()>(&lab, primary, &format!("SET {key} 1")).await;
    }
    lab.await_replicas().await.unwrap();
    for node in &nodes {
        assert_eq!(ask::<u64>(&lab, node, "DBSIZE").await, 1);
        assert_eq!(setting(&lab, node, "cluster-node-timeout").await, "15000");
    }
}

#[tokio::test]
async fn the_settings_that_a_lab_states_are_in_force_and_the_scenarios_own_win() {
    let coverage = "cluster-require-full-coverage";
    let validity = ("cluster-replica-validity-factor", "0");
    for (spec, expected) in [
        (spec(1, 0, &[("hz", "20")]), vec![("hz", "20")]),
        (spec(2, 0, &[]), vec![validity, (coverage, "no")]),
        (spec(2, 0, &[(coverage, "yes")]), vec![validity, (coverage, "yes")]),
    ] {
        let (lab, nodes) = start(spec).await;
        let stated = lab.settings();
        let stated: Vec<_> = stated.iter().map(|(name, value)| (&**name, &**value)).collect();
        assert_eq!(stated, expected);
        for node in &nodes {
            for &(name, value) in &expected {
                assert_eq!(setting(&lab, node, name).await, value);
            }
        }
    }
}

#[tokio::test]
async fn a_standalone_primary_lists_its_replicas_and_they_catch_up() {
    let (lab, nodes) = start(spec(1, 2, &[])).await;
    let (_, _, replicas): (String, i64, Vec<Value>) = ask(&lab, &nodes[0], "ROLE").await;
    assert_eq!(replicas.len(), 2);

    ask::<()>(&lab, &nodes[2], "CLIENT PAUSE 300 WRITE").await;
    ask::<()>(&lab, &nodes[0], "SET key value").await;
    lab.await_replicas().await.unwrap();
    assert_eq!(ask::<String>(&lab, &nodes[2], "GET key").await, "value");
}

#[tokio::test]
async fn each_lab_is_on_loopback_behind_its_own_password() {
    let ((lab, nodes), (other, _)) = tokio::join!(start(spec(1, 0, &[])), start(spec(1, 0, &[])));
    assert_ne!(lab.url().address, other.url().address);
    assert_ne!(lab.url().password, other.url().password);
    assert_eq!(setting(&lab, &nodes[0], "bind").await, "127.0.0.1");

    let stranger = redis::Client::open(format!("redis://{}", nodes[0])).unwrap();
    let refusal = redis::cmd("DBSIZE").exec(&mut stranger.get_connection().unwrap()).unwrap_err();
    assert_eq!(refusal.code(), Some("NOAUTH"));
    assert!(!format!("{:?}", lab.url()).contains(lab.url().password.unwrap().reveal()));
}

#[tokio::test]
async fn dropping_the_lab_ends_even_a_frozen_server_and_removes_its_files() {
    let (lab, nodes) = start(spec(1, 1, &[])).await;
    let pids = [pid(&lab, &nodes[0]).await, pid(&lab, &nodes[1]).await];
    let folder = PathBuf::from(setting(&lab, &nodes[0], "dir").await);
    lab.limit_cpu(Share::new(0.1), None).unwrap();
    lab.freeze(&nodes[0]);
    drop(lab);
    assert!(pids.iter().all(|&pid| test_kill_process(pid).is_err()));
    assert!(!folder.parent().unwrap().exists());
}

#[tokio::test]
async fn giving_up_in_the_middle_of_the_start_leaves_nothing() {
    let notes = tempfile::tempdir().unwrap();
    let started = notes.path().join("started");
    let (real, log) = (binary(), started.display());
    let wrapper = format!("echo $$ $PWD >> '{log}'; exec '{}' \"$@\"", real.path().display());
    let (wrapper, spec) = (script(notes.path(), &wrapper), spec(3, 0, &[]));
    let servers = || fs::read_to_string(&started).unwrap_or_default();
    tokio::select! {
        biased;
        () = eventually(async || servers().lines().count() == 3) => {}
        _ = Lab::start(&wrapper, &spec) => panic!("a cluster takes two seconds to start"),
    }
    for line in servers().lines() {
        let (pid, folder) = line.split_once(' ').unwrap();
        assert!(test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_err());
        assert!(!Path::new(folder).parent().unwrap().exists());
    }
}

#[tokio::test]
async fn a_server_that_finds_its_port_taken_is_started_on_another() {
    let notes = tempfile::tempdir().unwrap();
    let once = notes.path().join("once");
    let wrapper = format!(
        "mkdir '{}' && echo 'bind: Address already in use' && exit 1; exec '{}' \"$@\"",
        once.display(),
        binary().path().display()
    );
    let lab = Lab::start(&script(notes.path(), &wrapper), &spec(1, 0, &[])).await.unwrap();
    assert!(once.exists());
    assert_eq!(ask::<String>(&lab, &lab.url().address, "PING").await, "PONG");
}

#[tokio::test]
async fn a_revived_node_is_empty_and_keeps_its_settings() {
    let config = [
        ("appendonly", "yes"),
        ("io-threads", "2"),
        ("tcp-backlog", "99"),
        ("maxmemory-policy", "allkeys-lfu"),
    ];
    let (lab, nodes) = start(spec(1, 0, &config)).await;
    ask::<()>(&lab, &nodes[0], "SET key value").await;
    ask::<()>(&lab, &nodes[0], "SAVE").await;
    lab.kill(&nodes[0]);
    assert!(try_ask::<()>(&lab, &nodes[0], "PING").await.is_err());
    assert!(lab.crashed().is_none());

    lab.revive(&nodes[0]).await.unwrap();
    assert_eq!(ask::<u64>(&lab, &nodes[0], "DBSIZE").await, 0);
    for (name, value) in config {
        assert_eq!(setting(&lab, &nodes[0], name).await, value);
    }
}

#[tokio::test]
async fn a_setting_that_the_server_rejects_is_a_refusal_that_names_it() {
    let settings = [
        ("maxmemory-policy", "newest-first"),
        ("maxmemory-policy", "noeviction\nport 1"),
        ("io-threads", "many"),
        ("io-threads", "2\nport 1"),
    ];
    for setting in settings {
        let error = Lab::start(&binary(), &spec(1, 0, &[setting])).await.err().unwrap();
        assert!(error.is_refusal(), "{error}");
        assert!(error.to_string().starts_with(&format!("redis.config.{}: ", setting.0)), "{error}");
    }
}

#[tokio::test]
async fn a_server_that_dies_unasked_is_reported_with_its_log() {
    let (lab, nodes) = start(spec(1, 0, &[])).await;
    kill_process(pid(&lab, &nodes[0]).await, Signal::TERM).unwrap();
    eventually(async || lab.crashed().is_some()).await;
    let error = lab.crashed().unwrap();
    assert!(!error.is_refusal());
    assert!(error.to_string().contains(&nodes[0].to_string()), "{error}");
    assert!(error.to_string().contains("bye bye"), "{error}");
}

#[tokio::test]
async fn a_program_that_is_no_server_is_an_error_without_the_password() {
    std::assert_matches!(Binary::find(Some(Path::new("/no/such"))), Err(LabError::NotAProgram(_)));
    let folder = tempfile::tempdir().unwrap();
    let parrot = script(folder.path(), "grep requirepass \"$1\"; exit 7");
    let error = Lab::start(&parrot, &spec(1, 0, &[])).await.err().unwrap().to_string();
    assert!(error.contains("exit status: 7") && error.ends_with("requirepass ***"), "{error}");
}

#[tokio::test]
async fn the_quota_holds_a_busy_server_to_its_share_also_after_a_revival() {
    let (lab, nodes) = start(spec(1, 0, &[])).await;
    let node = &nodes[0];
    let cpu = async || {
        info::<f64>(&lab, node, "used_cpu_user").await
            + info::<f64>(&lab, node, "used_cpu_sys").await
    };
    lab.limit_cpu(Share::new(0.1), None).unwrap();
    for _ in 0..2 {
        let (began, before) = (Instant::now(), cpu().await);
        while cpu().await - before < 0.3 {
            ask::<()>(&lab, node, "EVAL for\ti=1,3e6\tdo\tend 0").await;
        }
        let share = (cpu().await - before) / began.elapsed().as_secs_f64();
        assert!(share < 0.15, "it used {share} of a core");
        lab.kill(node);
        lab.revive(node).await.unwrap();
    }
}

#[tokio::test]
async fn the_quota_never_thaws_a_frozen_server() {
    let (lab, nodes) = start(spec(1, 0, &[])).await;
    lab.limit_cpu(Share::new(0.05), None).unwrap();
    ask::<()>(&lab, &nodes[0], "EVAL for\ti=1,3e6\tdo\tend 0").await;
    lab.freeze(&nodes[0]);
    assert!(!answers_within(Duration::from_millis(500), &lab, &nodes[0]).await);
    lab.limit_cpu(Share::ALL, None).unwrap();
    assert!(!answers_within(Duration::from_millis(200), &lab, &nodes[0]).await);
    lab.thaw(&nodes[0]);
    assert!(answers_within(Duration::from_secs(30), &lab, &nodes[0]).await);
}

#[tokio::test]
async fn a_node_takes_thousands_of_connections() {
    hotshard::internals::raise_open_file_limit();
    let (lab, nodes) = start(spec(1, 0, &[])).await;
    let connect = |_| std::net::TcpStream::connect(nodes[0].to_string()).unwrap();
    let open: Vec<_> = (0..2000).map(connect).collect();
    // The server may answer before it has accepted them all.
    eventually(async || info::<usize>(&lab, &nodes[0], "connected_clients").await > open.len())
        .await;
}

pub async fn eventually(reached: impl AsyncFn() -> bool) {
    let began = Instant::now();
    while !reached().await {
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened");
        sleep(Duration::from_millis(10)).await;
    }
}

/// A shell script to stand in for the server.
fn script(folder: &Path, body: &str) -> Binary {
    let path = folder.join("server");
    // Written by another process: a file that this one held open while a test beside it forked
    // could not be run.
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" > "$2" && chmod +x "$2""#;
    let mut shell = std::process::Command::new("sh");
    assert!(shell.args(["-c", write, "sh", body]).arg(&path).status().unwrap().success());
    Binary::find(Some(&path)).unwrap()
}
