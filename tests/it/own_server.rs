//! On a user's own server, hotshard does no harm and leaks nothing.

use std::fs;

use rustix::process::Signal;

use crate::support::{Ran, Server, run, start, start_with, trials, wait_until};
use crate::traffic::{PATIENT, on};

/// Every way that a key can come into being.
const BUSY: &str = "
apps: {pool_timeout: 20s, timeout: 20s}
origin: {latency: 1ms}
keys:
  - {name: items, pattern: 'item:$id', count: 300, zipf: 0, preload: 30%, writes: 10%, ttl: 1h}
  - {name: views, pattern: 'views:$id', count: 300, zipf: 0, preload: 30%, writes: 50%, kind: counter}
  - {name: stock, pattern: 'stock:$id', count: 5, writes: 50%, kind: stock, units: 100}
  - {name: carts, pattern: 'cart:$id', count: 300, zipf: 0, preload: 30%, writes: 50%, kind: custom,
     setup: [[HSET, $key, n, '0']], read: [HGETALL, $key], write: [HINCRBY, $key, n, '1']}
  - {name: feeds, pattern: 'feed:$id', count: 30, writes: 50%, kind: custom, read: [LLEN, $key], write: [LPUSH, $key, x]}
phases: [{duration: 1s, rate: 2000, hot: [{key: 'item:1', share: 10%}, {key: 'stock:1', share: 10%}]}]
mitigations: [{scattering: {copies: 3}, buckets: {count: 3}, purchase: local_quota, rebuild: mutex}]";

const IDLE: &str = "keys: {pattern: 'k:$id', count: 100}\nphases: [{duration: 200ms, rate: 100}]";

#[test]
fn other_keys_are_untouched_after_a_run_an_interrupt_and_a_kill() {
    let server = Server::standalone();
    for command in
        ["SET item:1 mine", "SET views:1 41 EX 5000", "SET stock:1 9", "SET hotshard:x mine"]
    {
        server.ask::<()>(command);
    }
    let theirs = server.keys();
    let snapshot = || {
        theirs
            .iter()
            .map(|key| {
                (
                    server.ask::<String>(&format!("GET {key}")),
                    server.ask::<i64>(&format!("PEXPIRETIME {key}")),
                )
            })
            .collect::<Vec<_>>()
    };
    let before = snapshot();
    for (signal, code) in
        [(None, Some(0)), (Some(Signal::INT), Some(130)), (Some(Signal::KILL), None)]
    {
        let (writes, duration) = (
            server.calls("hincrby"),
            if signal.is_some() { "phases.0.duration=1m" } else { "seed=1" },
        );
        let running = start(BUSY, &["--url", &server.url(), "--set", duration]);
        wait_until(|| server.calls("hincrby") > writes + 50);
        signal.into_iter().for_each(|signal| running.signal(signal));
        let ran = running.finish();
        assert_eq!((ran.code, snapshot()), (code, before.clone()), "{}", ran.stderr);
        let ours: Vec<_> = server.keys().into_iter().filter(|key| !theirs.contains(key)).collect();
        assert_eq!(ours.is_empty(), code.is_some(), "{ours:?}");
        assert!(ours.iter().all(|key| server.ask::<i64>(&format!("TTL {key}")) != -1));
    }
    assert_eq!(["flushall", "flushdb", "config|set"].map(|command| server.calls(command)), [0; 3]);
}

#[test]
fn an_interrupted_preload_is_removed() {
    let server = Server::standalone();
    let running = start(
        &format!("{IDLE}\nredis: {{spare_memory: 2GB}}"),
        &["--url", &server.url(), "--set", "keys.count=5000000", "--set", "keys.size=8B"],
    );
    wait_until(|| server.ask::<u64>("DBSIZE") > 1000);
    running.signal(Signal::INT);
    assert_eq!((running.finish().code, server.ask::<u64>("DBSIZE")), (Some(130), 0));
}

#[test]
fn a_prefix_that_is_in_use_is_refused_with_or_without_scan() {
    let server = Server::standalone();
    server.ask::<()>("SET t[1]*:k:7 mine");
    let with_prefix = |prefix: &str| {
        run(&format!("{IDLE}\nredis: {{url: '{}', prefix: '{prefix}'}}", server.url()), &[])
    };
    for _ in 0..2 {
        with_prefix("t[1]*:").assert_stopped(2, "already has keys under");
        with_prefix("t*").trials::<1>();
        server.ask::<()>("ACL SETUSER default -scan");
    }
    assert_eq!(server.keys(), ["t[1]*:k:7"]);
}

#[test]
fn keys_that_would_cause_evictions_are_refused_before_any_is_written() {
    let server =
        Server::start(1, 0, &[("maxmemory", "20000000"), ("maxmemory-policy", "allkeys-lru")]);
    let big = ["--url", &server.url(), "--set", "keys.size=1MB"];
    run(IDLE, &big).assert_stopped(2, "could be evicted");
    let written = ["--set", "keys.preload=0%", "--set", "keys.writes=100%", "--scale", "10"];
    run(IDLE, &[&big[..], &written].concat()).assert_stopped(2, "could be evicted");
    assert_eq!(server.calls("set"), 0);
}

#[test]
fn read_only_reads_the_keys_that_are_there_and_writes_nothing() {
    let server = Server::standalone();
    server.ask::<()>("SET k:1 short");
    let trial = on(
        &server,
        &format!("{PATIENT}\nredis: {{read_only: true}}\n{IDLE}")
            .replace("rate: 100", "rate: 2000"),
    );
    assert_eq!(
        (trial.total.ok - trial.total.misses, trial.total.stale),
        (server.stat("keyspace_hits"), None)
    );
    assert_eq!((trial.hot.misses, server.calls("set"), server.calls("unlink")), (0, 1, 0));
}

#[test]
fn a_remote_address_needs_consent_before_any_packet_is_sent() {
    // Linux delivers 0.0.0.0 to this machine, yet it is no loopback address.
    let server = Server::standalone();
    let url = server.url().replace("127.0.0.1", "0.0.0.0");
    let connections = server.stat("total_connections_received");
    run(IDLE, &["--url", &url]).assert_stopped(2, "--yes");
    assert_eq!(server.stat("total_connections_received"), connections + 1);
    trials::<1>(IDLE, &["--url", &url, "--yes"]);
}

#[test]
fn a_node_that_announces_a_wrong_or_remote_address_is_named_and_can_be_mapped() {
    let server = Server::start(3, 0, &[]);
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let node = &server.lab.addresses()[1];
    server.ask_at::<()>(node, &format!("CONFIG SET cluster-announce-port {}", closed.port()));
    wait_until(|| server.ask::<String>("CLUSTER NODES").contains(&format!("{closed}@")));
    let ran = run(IDLE, &["--url", &server.url()]);
    ran.assert_stopped(3, &closed.to_string());
    ran.assert_stopped(3, "address_map");
    let mapped =
        |to: String| format!("{PATIENT}\n{IDLE}\nredis: {{address_map: {{'{closed}': '{to}'}}}}");
    assert_eq!(on(&server, &mapped(node.to_string())).total.failed, 0);
    run(&mapped(node.to_string().replace("127.0.0.1", "0.0.0.0")), &["--url", &server.url()])
        .assert_stopped(2, "--yes");
}

#[test]
fn nodes_that_announce_a_null_or_unknown_host_are_reached() {
    let server = Server::start(3, 0, &[]);
    for endpoint in ["unknown-endpoint", "hostname"] {
        server.ask_all::<()>(&format!("CONFIG SET cluster-preferred-endpoint-type {endpoint}"));
        let trial = on(&server, &format!("{PATIENT}\n{IDLE}"));
        assert_eq!((trial.nodes.len(), trial.total.ok), (3, trial.total.offered));
    }
}

#[test]
fn the_documented_least_acl_is_enough_and_less_is_found_before_the_load() {
    let server = Server::standalone();
    let docs = include_str!("../../docs/your-own-redis.md");
    server.ask::<()>(docs.lines().find(|line| line.starts_with("ACL SETUSER")).unwrap());
    let url = format!("redis://hotshard:secret@{}", server.address());
    let [trial] =
        trials(&format!("{PATIENT}\n{IDLE}"), &["--url", &url, "--set", "keys.writes=50%"]);
    assert_eq!(trial.total.ok, trial.total.offered);
    assert!(trial.setup.server.is_some());

    let gets = server.calls("get");
    run(IDLE, &["--url", &url, "--set", "keys.kind=counter", "--set", "keys.writes=50%"])
        .assert_stopped(3, "NOPERM");
    assert_eq!((server.calls("get"), server.keys().len()), (gets + 1, 0));
}

fn assert_keeps_secret(ran: &Ran, secret: &str) {
    let files = fs::read_dir(ran.out())
        .into_iter()
        .flatten()
        .map(|file| fs::read(file.unwrap().path()).unwrap());
    for text in files.chain([ran.stdout.clone().into(), ran.stderr.clone().into()]) {
        assert!(!String::from_utf8_lossy(&text).contains(secret));
    }
}

#[test]
fn the_password_comes_from_the_url_or_the_environment_and_shows_nowhere() {
    let server = Server::standalone();
    let (bare, password) = (format!("redis://{}", server.address()), server.password());
    for ran in [
        run(IDLE, &["--url", &server.url(), "--json"]),
        run(IDLE, &["--url", &server.url().replace("://:", "://")]),
        run(IDLE, &[&format!("--set=redis.url={}", server.url())]),
        run(&format!("{IDLE}\nredis: {{url: '{}'}}", server.url()), &[]),
        start_with("run", IDLE, |command| {
            command.args(["--url", &bare]).env("REDISCLI_AUTH", &password)
        })
        .finish(),
    ] {
        ran.trials::<1>();
        assert_keeps_secret(&ran, &password);
    }
    let gets = server.calls("get");
    run(IDLE, &["--url", &bare]).assert_stopped(3, "cannot log in");
    let wrong = run(IDLE, &["--url", &server.url().replace(&password, "hunter2")]);
    wrong.assert_stopped(3, "WRONGPASS");
    assert_keeps_secret(&wrong, "hunter2");
    assert_eq!(server.calls("get"), gets);
}

#[test]
fn a_server_that_vanishes_for_good_leaves_what_was_measured() {
    let server = Server::standalone();
    let yaml =
        "keys: {pattern: k}\nphases: [{duration: 3s, rate: 200}]\nmitigations: [none, l1_cache]";
    let running = start(yaml, &["--url", &server.url()]);
    wait_until(|| server.calls("get") > 20);
    server.lab.kill(&server.address());
    let ran = running.finish();
    ran.assert_stopped(3, &server.address().to_string());
    let result = ran.result();
    assert!(!result.complete && result.trials.len() == 1 && result.trials[0].total.failed > 0);
    assert!(ran.out().join("summary.png").exists());
}

#[test]
fn custom_writes_that_grow_a_key_count_against_the_free_memory() {
    let server = Server::start(1, 0, &[("maxmemory", "20000000")]);
    for write in ["[SETRANGE, $key, '100000000', x]", "[RPUSH, $key, x]"] {
        let yaml = format!(
            "keys: {{pattern: k, kind: custom, writes: 100%, read: [TYPE, $key], write: {write}}}\nphases: [{{duration: 1m, rate: 50k}}]"
        );
        run(&yaml, &["--url", &server.url()]).assert_stopped(2, "could be evicted");
    }
}

#[test]
fn headroom_stops_at_the_scale_whose_keys_would_not_fit() {
    let server =
        Server::start(1, 0, &[("maxmemory", "30000000"), ("maxmemory-policy", "allkeys-lru")]);
    let yaml = format!("{PATIENT}\nkeys: {{pattern: 'k:$id', count: 100000, zipf: 0, size: 100kB, preload: 0%, writes: 100%}}
phases: [{{duration: 200ms, rate: 250}}]\nslo: {{success: 1%}}");
    let [trial] = start_with("headroom", &yaml, |command| command.args(["--url", &server.url()]))
        .finish()
        .trials();
    assert_eq!(
        (trial.headroom, trial.search.unwrap().at_least, server.stat("evicted_keys")),
        (Some(2.0), true, 0)
    );
}

#[test]
fn more_connections_than_the_server_has_room_for_are_refused() {
    let server = Server::standalone();
    server.ask::<()>("CONFIG SET maxclients 12");
    run(IDLE, &["--url", &server.url()]).assert_stopped(2, "has room for");
}

#[test]
fn one_dead_shard_does_not_stop_the_clean_up_of_the_others() {
    let server = Server::start(3, 0, &[]);
    let running = start(
        "keys: {pattern: 'k:$id', count: 30000, size: 8B}\nphases: [{duration: 2s, rate: 200}]",
        &["--url", &server.url()],
    );
    wait_until(|| server.calls("get") > 20);
    let nodes = server.lab.addresses();
    server.lab.kill(&nodes[1]);
    running.finish().assert_stopped(3, "could not be removed");
    assert_eq!([0, 2].map(|node| server.ask_at::<u64>(&nodes[node], "DBSIZE")), [0, 0]);
}
