//! `hotshard scan`, against real servers and against redis-cli.

use std::process::Command;

use hotshard::internals::{Address, Method};
use redis::{Commands, Value};

use crate::support::detect::{findings, scan, start_scan, under_traffic};
use crate::support::{Server, assert_within};

/// Every access raises a counter by one, and time lowers none.
const EXACT_LFU: [(&str, &str); 3] =
    [("maxmemory-policy", "allkeys-lfu"), ("lfu-log-factor", "0"), ("lfu-decay-time", "0")];

/// 2,000 keys, of which `k:1` to `k:10` are ever hotter, and two big ones.
fn stocked(shards: u32, replicas: u32) -> Server {
    let server = Server::start(shards, replicas, &EXACT_LFU);
    let mut commands = redis::pipe();
    (1..=2000).for_each(|id| _ = commands.set(format!("k:{id}"), "value"));
    (1..=10).for_each(|id| (0..id * 10).for_each(|_| _ = commands.get(format!("k:{id}"))));
    commands.set("big:text", "x".repeat(500_000)).rpush("big:list", vec!["y".repeat(100); 1000]);
    // Each node takes its own keys and redirects the rest.
    for node in server.lab.addresses() {
        commands.ignore_errors().query::<Vec<Value>>(&mut server.connect(&node)).unwrap();
    }
    server
}

fn redis_cli(server: &Server, flag: &str) -> String {
    let Address::Tcp { host, port } = server.address() else { panic!("the lab speaks TCP") };
    let mut cli = Command::new(which::which("redis-cli").or(which::which("valkey-cli")).unwrap());
    cli.args(["-h", &host, "-p", &port.to_string(), flag]).env("REDISCLI_AUTH", server.password());
    String::from_utf8(cli.output().unwrap().stdout).unwrap()
}

#[test]
fn it_agrees_with_redis_cli_on_hot_keys_and_big_keys() {
    let server = stocked(1, 0);
    let found = findings(&server.url(), "--method lfu");
    let summary = redis_cli(&server, "--hotkeys");
    let theirs: Vec<_> = summary.lines().filter(|line| line.starts_with("hot key found")).collect();
    assert_eq!((found.hot.len(), found.keys_scanned), (10, 2002));
    for (ours, theirs) in found.hot.iter().zip(&theirs[..10]) {
        let (key, counter) = (&ours.key, ours.lfu_counter.unwrap());
        assert!(theirs.ends_with(&format!("counter: {counter}\tkeyname: \"{key}\"")), "{theirs}");
    }
    assert_eq!(found.hot[0].share, 100.0 / 550.0);

    let summary = redis_cli(&server, "--memkeys").replace('\'', "");
    for (ours, key) in found.big.iter().zip(["big:text", "big:list"]) {
        let line = format!("{} found \"{key}\" has {} bytes", ours.r#type, ours.bytes);
        assert!(ours.key == key && summary.contains(&line), "{line}\n{summary}");
    }
}

#[test]
fn it_changes_nothing_heats_nothing_and_never_monitors_unasked() {
    let server = stocked(1, 0);
    let changes = server.stat("rdb_changes_since_last_save");
    let [first, second] = [(); 2].map(|()| findings(&server.url(), "--method lfu --top 64"));
    assert_eq!((&first.hot, &first.big), (&second.hot, &second.big));
    findings(&server.url(), "");
    assert_eq!(server.ask::<u64>("OBJECT FREQ big:list"), 5);
    assert_eq!(server.stat("rdb_changes_since_last_save"), changes);
    assert_eq!(["monitor", "config|set", "keys"].map(|command| server.calls(command)), [0; 3]);
}

#[test]
fn one_call_covers_a_cluster_and_names_each_keys_node() {
    let server = stocked(3, 0);
    let mapped = server.lab.addresses()[1].to_string();
    let alias = mapped.replace("127.0.0.1", "localhost");
    let found = findings(&server.url(), &format!("--method lfu --address-map {mapped}={alias}"));
    assert_eq!((found.nodes.len(), found.keys_scanned), (3, 2002));
    assert!(found.nodes.contains(&alias));
    for (hot, id) in found.hot.iter().zip((1..=10).rev()) {
        let key = format!("k:{id}");
        assert!(
            hot.key == key && server.ask_at(&hot.node.parse().unwrap(), &format!("EXISTS {key}"))
        );
    }
    assert_within(found.hot.iter().map(|hot| hot.share).sum(), 0.999..=1.001);
    assert_eq!(found.big[0].key, "big:text");
}

#[test]
fn replicas_are_asked_only_on_request() {
    let server = stocked(2, 1);
    let primaries = findings(&server.url(), "--method lfu");
    assert!(primaries.nodes.len() == 2 && primaries.notes[0].contains("--replicas"));
    let all = findings(&server.url(), "--method lfu --replicas");
    assert_eq!((all.nodes.len(), all.notes), (4, vec![]));
    assert_eq!(all.big[0], primaries.big[0]);
}

#[test]
fn monitor_gives_shares_for_a_bounded_time() {
    let (server, flags) = (Server::standalone(), "--method monitor --duration 700ms");
    let url = server.url();
    let found = under_traffic(&server, || findings(&url, flags));
    assert_eq!((found.method, found.hot.len()), (Some(Method::Monitor), 2));
    assert_eq!(found.hot[0].key, "hot");
    assert_within(found.hot[0].share, 0.85..=0.95);
    assert_eq!(under_traffic(&server, || findings(&format!("{url}/1"), flags)).hot, []);
}

#[test]
fn with_no_method_it_gives_the_options_and_still_the_big_keys() {
    let server = Server::standalone();
    server.ask::<()>("SET only value");
    server.ask::<()>("ACL SETUSER default -@admin");
    let ran = scan(&server.url(), "");
    assert_eq!(ran.code, Some(0));
    for words in ["Big keys", "only", "noeviction", "--method monitor", "allkeys-lfu", "Redis 8.6"]
    {
        assert!(ran.stdout.contains(words), "{words}\n{}", ran.stdout);
    }
    scan(&server.url(), "--only hot").assert_stopped(2, "Your options");
    scan(&server.url(), "--method monitor").assert_stopped(2, "refused MONITOR");
}

#[test]
fn keys_that_the_user_may_not_read_are_counted_as_left_out() {
    let server = stocked(1, 0);
    server.ask::<()>("ACL SETUSER ann on >secret ~k:* +scan +object +memory|usage +type");
    let found = findings(&format!("redis://ann:secret@{}", server.address()), "");
    assert_eq!((found.method, found.hot[0].key.as_str()), (Some(Method::Lfu), "k:10"));
    assert!(found.notes[0].contains("2 keys"), "{:?}", found.notes);
}

#[test]
fn control_bytes_in_a_name_are_printed_escaped() {
    let server = Server::start(1, 0, &EXACT_LFU);
    let (mut connection, name) = (server.connect(&server.address()), b"a\x1b[2J\n\xff");
    let () = connection.set(name, "value").unwrap();
    let _: String = connection.get(name).unwrap();
    let table = scan(&server.url(), "--method lfu").stdout;
    assert!(table.matches(r"a\x1b[2J\n\xff").count() == 2 && !table.contains('\x1b'), "{table}");
    assert!(table.contains("Method: lfu"));
}

#[test]
fn the_password_comes_from_the_url_or_the_environment_and_is_never_shown() {
    let server = Server::standalone();
    let (bare, password) = (format!("redis://{}", server.address()), server.password());
    let from_env = start_scan(&bare, |command| command.env("REDISCLI_AUTH", &password)).finish();
    let wrong = scan(&server.url().replace('@', "x@"), "");
    let malformed = scan(&format!("{}/first", server.url()), "");
    let ran = [from_env, scan(&server.url(), "--json"), scan(&bare, ""), wrong, malformed];
    assert_eq!(ran.each_ref().map(|ran| ran.code.unwrap()), [0, 0, 3, 3, 2]);
    assert!(
        ran.iter().all(|ran| !ran.stdout.contains(&password) && !ran.stderr.contains(&password))
    );
}

#[test]
fn an_address_that_is_not_loopback_needs_yes() {
    // This reaches the same server, by a name that does not say so.
    let server = Server::standalone();
    let url = server.url().replace("127.0.0.1", "0.0.0.0");
    let before = server.stat("total_connections_received");
    scan(&url, "").assert_stopped(2, "--yes");
    assert_eq!(server.stat("total_connections_received"), before + 1, "one is the question's own");
    assert_eq!(findings(&url, "--yes --only big").nodes.len(), 1);
}

#[test]
fn flags_that_would_do_nothing_are_refused() {
    let server = Server::standalone();
    for (flags, words) in [
        ("--method lfu --duration 1s", "drop --duration"),
        ("--only big --method monitor", "about hot keys"),
        ("--tls-ca ca.pem", "rediss://"),
        ("--duration 1h", "1ms to 10m"),
        ("--pace 0", "the least is 0.1%"),
    ] {
        scan(&server.url(), flags).assert_stopped(2, words);
    }
}
