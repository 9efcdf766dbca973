//! No run makes a user's server evict a key.

use redis::Value;

use super::{IDLE, LONG};
use crate::support::cache::full_cache;
use crate::support::relay::changing_proxy;
use crate::support::{Server, run, start, trials, wait_until};

const MB: u64 = 1_000_000;

fn with_info(words: &[String], reply: Value, change: impl Fn(String) -> String) -> Value {
    match words[0].as_str() {
        "INFO" => Value::BulkString(change(redis::from_redis_value(reply).unwrap()).into()),
        _ => reply,
    }
}

#[test]
fn connections_buffers_and_every_copy_count_against_the_free_memory() {
    let server = full_cache(20 * MB);
    server.ask::<()>("CONFIG RESETSTAT");
    let keys = "keys: {pattern: 'k:$id', count: 10}";
    let list = "keys: {pattern: k, kind: custom, writes: 50%, write: [RPUSH, $key, x], read:";
    for yaml in [
        format!("{keys}\nphases: {{duration: 2s, rate: 300, hot: {{key: 'k:1', share: 90%, size: 5MiB}}}}"),
        format!("{keys}\napps: {{instances: 400}}\nphases: {{duration: 2s, rate: 300}}"),
        format!("{keys}\napps: {{instances: 400}}\nredis: {{read_only: true}}\nphases: {{duration: 2s, rate: 300}}"),
        format!("keys: {{count: 20k, kind: custom, setup: [[ZADD, $key, '1', {}]], read: [ZCARD, $key]}}\nphases: {{duration: 1s, rate: 1}}", "m".repeat(70)),
        "keys: {pattern: k, size: 50kB, writes: 100%}\napps: {pipeline: 100}\nphases: {duration: 1s, rate: max}".into(),
        format!("{list} [LLEN, $key]}}\nphases: {{duration: 2s, rate: 5000}}\nmitigations: {{scattering: {{copies: 200}}}}"),
        format!("{list} [LRANGE, $key, '0', '-1']}}\napps: {{pipeline: 50}}\nphases: {{duration: 2s, rate: 5000}}"),
        "keys: {pattern: k, kind: custom, setup: [[SADD, $key, x]], read: [SRANDMEMBER, $key, '-1000000']}\nphases: {duration: 1s, rate: 50}".into(),
        "keys: {pattern: k, kind: custom, read: [LLEN, $key], write: [RPUSH, $key, x]}\nphases: {duration: 1m, rate: 1, hot: {key: k, share: 1%, write_every: 10us}}".into(),
    ] {
        run(&yaml, &["--url", &server.url()]).assert_stopped(2, "could be evicted");
    }
    assert_eq!(server.calls("set") + server.calls("rpush"), 0);
    server.assert_unharmed();
}

#[test]
fn read_only_goes_by_the_size_of_the_values_that_are_there() {
    let server = Server::standalone();
    server.ask::<()>("SETRANGE k:40 2000000 x");
    server.ask::<()>("EVAL for\ti=1,50000\tdo\tredis.call('ZADD',KEYS[1],i,i)\tend 1 board");
    server.leave_spare(15 * MB);
    let board = |last: &str| {
        format!(
            "keys: {{pattern: board, kind: custom, read: [ZRANGE, $key, '0', '{last}']}}
apps: {{pipeline: 8}}\nphases: {{duration: 200ms, rate: 1000}}"
        )
    };
    for rules in ["~* +@all", "~* +get +zrange +info"] {
        let flags = ["--url", &server.url_with_acl(rules), "--set", "redis.read_only=true"];
        run(&IDLE.replace("count: 100", "count: 50"), &flags).assert_stopped(2, "could be evicted");
        run(&board("-1"), &flags).assert_stopped(2, "could be evicted");
        trials::<1>(&IDLE.replace("count: 100", "count: 39"), &flags);
        trials::<1>(&board("9"), &flags);
    }
}

#[test]
fn a_server_that_hides_its_memory_is_loaded_only_as_far_as_spare_memory_says() {
    let server = full_cache(20 * MB);
    server.ask::<()>("CONFIG RESETSTAT");
    let no_limits = changing_proxy(server.url(), |words, reply| {
        with_info(words, reply, |info| info.replace("maxmemory", "x").replace("total_system", "x"))
    });
    for url in [server.url_with_acl("~* +get +set +unlink"), format!("redis://{no_limits}")] {
        let sets = server.calls("set");
        run(IDLE, &["--url", &url]).assert_stopped(2, "redis.spare_memory");
        run(IDLE, &["--url", &url, "--set", "redis.read_only=true"])
            .assert_stopped(2, "redis.spare_memory");
        let spare = ["--url", &url, "--set", "redis.spare_memory=10MB"];
        run(&IDLE.replace("count: 100", "count: 10k"), &spare).assert_stopped(2, "allows 10.0 MB");
        assert_eq!(server.calls("set"), sets);
        trials::<1>(IDLE, &spare);
    }
    server.assert_unharmed();
}

#[test]
fn spare_memory_is_needed_for_a_large_data_set_with_no_maxmemory_and_never_beats_one() {
    let server = Server::standalone();
    let large = "keys: {pattern: 'k:$id', count: 1000, size: 1MB, preload: 0%, writes: 100%}
phases: {duration: 1s, rate: 300}\nmitigations: {rate_limit: {total: 1}}";
    run(large, &["--url", &server.url()]).assert_stopped(2, "redis.spare_memory");
    let stated = ["--url", &server.url(), "--set", "redis.spare_memory=1GB"];
    trials::<1>(large, &stated);
    server.leave_spare(100 * MB);
    run(large, &stated).assert_stopped(2, "could be evicted");
}

#[test]
fn azures_reserves_are_not_free_memory() {
    let server = full_cache(20 * MB);
    let azure = changing_proxy(server.url(), |words, reply| {
        let reserves =
            "maxmemory_reservation:9500000\r\nmaxfragmentationmemory_reservation:9500000\r\n";
        with_info(words, reply, |info| info + reserves)
    });
    run(IDLE, &["--url", &format!("redis://{azure}")]).assert_stopped(2, "could be evicted");
}

#[test]
fn a_run_that_fills_most_of_the_free_memory_is_not_refused() {
    let server = full_cache(20 * MB);
    let yaml = IDLE.replace("count: 100", "count: 10k") + "\nmitigations: [none, l1_cache]";
    trials::<2>(&yaml, &["--url", &server.url()]);
    assert!(server.stat("used_memory_peak") + 6 * MB > server.stat("maxmemory"));
    server.assert_unharmed();
}

#[test]
fn a_preload_that_takes_more_than_its_estimate_stops_before_the_limit() {
    let server = full_cache(20 * MB);
    let url = server.url();
    let wasteful = crate::support::relay::proxy(move || {
        let mut server = redis::Client::open(&*url).unwrap().get_connection().unwrap();
        move |words: &[String]| {
            let mut words = words.to_vec();
            if words[0] == "SET" {
                words[2] = "x".repeat(15_000);
            }
            crate::support::relay::forward(&mut server, &words)
        }
    });
    let yaml = IDLE.replace("count: 100", "count: 1400, size: 10kB");
    run(&yaml, &["--url", &format!("redis://{wasteful}")]).assert_stopped(2, "stopped, because");
    server.assert_unharmed();
}

#[test]
fn a_trial_stops_when_others_fill_the_server_and_keeps_what_it_measured() {
    type Fill = fn(&Server);
    let cases: [(_, Fill, _); 3] = [
        ("1GB", |server| server.leave_spare(MB / 2), "has only"),
        ("4MB", |server| server.ask("SETRANGE theirs 5000000 x"), "redis.spare_memory"),
        ("1GB", |server| server.ask("CONFIG SET maxmemory 5000000"), "during the trial"),
    ];
    for (spare, fill, reason) in cases {
        let server = full_cache(10 * MB);
        let flags = ["--url", &server.url(), "--set", &format!("redis.spare_memory={spare}")];
        let running = start(LONG, &flags);
        wait_until(|| server.calls("get") > 20);
        fill(&server);
        let ran = running.finish();
        ran.assert_stopped(2, "stopped, because");
        ran.assert_stopped(2, reason);
        assert!(!ran.result().complete && ran.result().trials[0].total.ok > 10);
        assert!(server.keys().iter().all(|key| !key.starts_with("hotshard:")));
    }
}

#[test]
fn evictions_from_before_the_run_do_not_stop_it() {
    let server = full_cache(0);
    server.ask::<()>("SETRANGE theirs 1000000 x");
    wait_until(|| server.stat("evicted_keys") > 0);
    server.leave_spare(20 * MB);
    trials::<1>(IDLE, &["--url", &server.url()]);
}

#[test]
fn other_clients_keep_some_connections_whether_or_not_the_server_tells_its_limit() {
    let server = Server::standalone();
    server.ask::<()>("CONFIG SET maxclients 23");
    run(IDLE, &["--url", &server.url()]).assert_stopped(2, "has room for");
    let blind =
        ["--url", &server.url_with_acl("~* +@all -info"), "--set", "redis.spare_memory=1GB"];
    run(IDLE, &blind).assert_stopped(3, "max number of clients");
    run(IDLE, &[&blind[..], &["--set", "apps.connect=lazy"]].concat())
        .assert_stopped(3, "max number of clients");
    assert_eq!((server.calls("get"), server.keys().len()), (2, 0));
}

#[test]
fn a_replica_that_takes_no_load_must_have_room_for_the_writes_too() {
    let server = Server::start(1, 1, &[("maxmemory-policy", "allkeys-lru")]);
    let replica = &server.lab.addresses()[1];
    server.ask_at::<()>(replica, "CONFIG SET maxmemory 8mb replica-ignore-maxmemory no");
    let ran = run(&IDLE.replace("count: 100", "count: 30k"), &["--url", &server.url()]);
    ran.assert_stopped(2, &format!("to {replica}"));
    assert_eq!(server.calls("set"), 0);
    let [trial] = trials(IDLE, &["--url", &server.url()]);
    assert_eq!(trial.nodes.len(), 1);
}

#[test]
fn the_buffer_for_a_stalled_replica_counts_as_growth() {
    let server = Server::start(1, 1, &[]);
    let replica = &server.lab.addresses()[1];
    server.lab.freeze(replica);
    let yaml = "keys: {count: 10, size: 50kB, writes: 100%}\napps: {instances: 2}
phases: {duration: 30s, rate: 500}";
    let ran = run(yaml, &["--url", &server.url(), "--set", "redis.spare_memory=20MB"]);
    server.lab.thaw(replica);
    ran.assert_stopped(2, "has grown by more than");
    let primary: redis::InfoDict = server.ask("INFO memory");
    assert!(primary.get::<u64>("used_memory_peak").unwrap() < 100 * MB);
}

#[test]
fn a_trial_stops_when_the_server_evicts_a_client() {
    let server = Server::standalone();
    server.ask::<()>("CONFIG SET maxmemory-clients 5mb");
    let running = start(LONG, &["--url", &server.url()]);
    wait_until(|| server.calls("get") > 20);
    let large = redis::cmd("SET").arg("theirs").arg(vec![0_u8; 8 << 20]).clone();
    assert!(large.exec(&mut server.connect(&server.address())).is_err());
    running.finish().assert_stopped(2, "maxmemory-clients");
}

#[test]
fn read_only_finds_one_large_value_among_thousands() {
    let server = full_cache(50 * MB);
    server.ask::<()>("SETRANGE user:1777 7000000 x");
    server.leave_spare(5 * MB);
    let yaml = "redis: {read_only: true}\nkeys: {pattern: 'user:$id', count: 5000, zipf: 0}
phases: {duration: 2s, rate: 5000}";
    run(yaml, &["--url", &server.url()]).assert_stopped(2, "could add");
    server.assert_unharmed();
}
