//! Servers that change under a run, stand behind proxies, or refuse it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hotshard::results::Warning;
use redis::Value;
use rustix::process::Signal;

use super::{IDLE, LONG};
use crate::support::relay::{changing_proxy, doorman, error, forward, link, proxy};
use crate::support::{Server, run, start, start_with, trials, wait_until};
use crate::traffic::PATIENT;

#[test]
fn a_replica_that_changes_its_primary_is_no_failover() {
    let server = Server::start(3, 1, &[]);
    let nodes = server.lab.addresses();
    let running = start(&format!("{PATIENT}\n{LONG}"), &["--url", &server.url()]);
    wait_until(|| server.calls("get") > 20);
    let new_primary: String = server.ask_at(&nodes[2], "CLUSTER MYID");
    server.ask_at::<()>(&nodes[3], &format!("CLUSTER REPLICATE {new_primary}"));
    let moved = format!("slave {new_primary}");
    wait_until(|| server.ask::<String>("CLUSTER NODES").matches(&moved).count() == 2);
    let looks = server.calls("cluster|slots");
    wait_until(|| server.calls("cluster|slots") > looks + 2);
    running.signal(Signal::INT);
    let trial = running.finish().result().trials.remove(0);
    assert_eq!((trial.faults, trial.total.failed), (vec![], 0));
    assert!(server.ask_all::<String>("INFO errorstats").iter().all(|it| !it.contains("MOVED")));
}

#[test]
fn a_proxy_that_passes_cluster_slots_on_gets_all_the_load() {
    let server = Server::start(3, 0, &[]);
    let (seed, password, gets) =
        (server.address().to_string(), server.password(), Arc::new(Mutex::new(0)));
    let counted = gets.clone();
    let envoy = proxy(move || {
        let (password, seed, gets) = (password.clone(), seed.clone(), counted.clone());
        let mut nodes = std::collections::HashMap::new();
        let mut ask = move |node: &str, words: &[String]| {
            let open = || {
                redis::Client::open(format!("redis://:{password}@{node}"))
                    .unwrap()
                    .get_connection()
                    .unwrap()
            };
            forward(nodes.entry(node.to_owned()).or_insert_with(open), words)
        };
        move |words: &[String]| {
            *gets.lock().unwrap() += u64::from(words[0] == "GET");
            match ask(&seed, words) {
                Value::ServerError(moved) if moved.code() == "MOVED" => {
                    ask(moved.details().unwrap().split(' ').nth(1).unwrap(), words)
                }
                reply => reply,
            }
        }
    });
    let (yaml, url) = (format!("{PATIENT}\n{IDLE}"), format!("redis://{envoy}"));
    run(&yaml, &["--url", &url]).assert_stopped(2, "redis.spare_memory");
    let [trial] = trials(&yaml, &["--url", &url, "--set", "redis.spare_memory=10MB"]);
    assert_eq!((trial.nodes.len(), trial.total.ok), (1, trial.total.offered));
    assert!(trial.warnings.contains(&Warning::Proxy { address: envoy.to_string() }));
    assert_eq!((*gets.lock().unwrap(), server.keys().len()), (server.calls("get"), 0));

    // A node under another name is still a node.
    let [trial] = trials(&yaml, &["--url", &server.url().replace("127.0.0.1", "localhost")]);
    assert_eq!(trial.nodes.len(), 3);
}

#[test]
fn a_node_announced_with_no_host_is_not_taken_for_the_one_that_replied() {
    let server = Server::standalone();
    let cluster = changing_proxy(server.url(), |words, reply| match words[0].as_str() {
        "CLUSTER" => {
            redis::parse_redis_value(b"*1\r\n*3\r\n:0\r\n:16383\r\n*2\r\n+?\r\n:1\r\n").unwrap()
        }
        _ => reply,
    });
    run(IDLE, &["--url", &format!("redis://{cluster}")]).assert_stopped(3, "port 1 with no host");
}

#[test]
fn the_clean_up_follows_a_demoted_primary_by_its_endpoint_or_by_its_own_word() {
    for behind_endpoint in [true, false] {
        let server = Server::start(1, 1, &[]);
        let [old, new] = server.lab.addresses().try_into().unwrap();
        let target = Arc::new(Mutex::new(old.to_string()));
        let endpoint = link(target.clone(), Duration::ZERO).to_string();
        let url = match behind_endpoint {
            true => {
                server.url_with_acl("~* +get +set +unlink").replace(&old.to_string(), &endpoint)
            }
            false => server.url(),
        };
        let running = start(LONG, &["--url", &url, "--set", "redis.spare_memory=1GB"]);
        wait_until(|| server.calls("get") > 10);
        server.ask::<()>("FAILOVER");
        wait_until(|| server.ask::<String>("INFO replication").contains("master_link_status:up"));
        *target.lock().unwrap() = new.to_string();
        running.signal(Signal::INT);
        let ran = running.finish();
        assert_eq!(
            (ran.code, server.ask_at::<u64>(&new, "DBSIZE")),
            (Some(130), 0),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn the_servers_own_error_text_is_shown() {
    let protected = doorman("-DENIED Redis is running in protected mode\r\n");
    for login in ["", ":secret@"] {
        run(IDLE, &["--url", &format!("redis://{login}{protected}")])
            .assert_stopped(3, "protected mode");
    }
    let server = Server::standalone();
    let refusing =
        changing_proxy(server.url(), |words, reply| match (&*words[0], words.last().unwrap()) {
            ("SET", _) if words[1].ends_with("big:1") => {
                error("ERR value is over the plan's limit")
            }
            ("GET", key) if key.ends_with("k:1") => error("ERR this key is throttled"),
            ("AUTH", password) => error(&format!("ERR no such password as {password}")),
            _ => reply,
        });
    let url = format!("redis://{refusing}");
    run(&IDLE.replace("k:", "big:"), &["--url", &url]).assert_stopped(3, "over the plan's limit");
    let [trial] = trials(&format!("{PATIENT}\n{IDLE}"), &["--url", &url, "--scale", "5"]);
    assert_eq!(trial.errors.keys().collect::<Vec<_>>(), ["ERR this key is throttled"]);
    let ran = run(IDLE, &["--url", &url.replace("//", "//:hunter2@")]);
    assert!(
        ran.stderr.contains("cannot log in") && !ran.stderr.contains("hunter2"),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_lone_word_in_the_url_is_the_user_when_the_password_is_in_the_environment() {
    let server = Server::standalone();
    let url = server.url_with_acl("~* +@all").replace(":secret", "");
    start_with("run", IDLE, |command| command.args(["--url", &url]).env("REDISCLI_AUTH", "secret"))
        .finish()
        .trials::<1>();
}

#[test]
fn role_and_readonly_are_tried_on_a_cluster_before_the_first_write() {
    let server = Server::start(2, 1, &[]);
    for command in ["ROLE", "READONLY"] {
        let url = server.url_with_acl(&format!("~* +@all -{command}"));
        let yaml = format!("{IDLE}\nmitigations: [none, replicas]");
        run(&yaml, &["--url", &url]).assert_stopped(3, &format!("refused {command}"));
        assert_eq!(server.calls("set"), 0);
    }
}
