//! Sentinel, and the one address of a managed service.

use hotshard::internals::{Address, Deployment, Spec};
use hotshard::results::{Trial, Warning};

use crate::support::web::Web;
use crate::support::{Server, assert_within, run, server_binary, start, trials, wait_until};

const COUNTING: &str = "apps: {instances: 2}
keys: {pattern: views, kind: counter, writes: 100%, http: {write: /views}}
phases: [{duration: 7s, rate: 100}, {name: later, duration: 1s, rate: 100}]
";

fn in_lab(topology: &str, fault: &str) -> Trial {
    let redis =
        format!("redis: {{topology: {topology}, config: {{down-after-milliseconds: 1500}}}}");
    let [trial] = trials(&format!("{COUNTING}{redis}\nfaults: {{at: 1s, {fault}}}"), &[]);
    assert!(
        !trial.warnings.iter().any(|it| matches!(it, Warning::FaultFailed { .. })),
        "{:?}",
        trial.warnings
    );
    assert!(trial.phases[1].stats.success() > Some(0.8), "{:?}", trial.errors);
    assert!(
        trial.phases[1].demand[1] > 4 * trial.phases[1].demand[0],
        "{:?}",
        trial.phases[1].demand
    );
    trial
}

fn under_sentinel() -> (Server, Vec<Address>) {
    let spec =
        Spec { shards: 1, replicas: 1, topology: Some(Deployment::Sentinel), ..Spec::default() };
    let server = Server::of(server_binary(), &spec);
    let sentinels = server.lab.url().addresses().cloned().collect();
    (server, sentinels)
}

#[test]
fn sentinels_replace_a_killed_primary() {
    let trial = in_lab("sentinel", "kill: hot-primary");
    assert_within(trial.total.failed, 100..=600);
}

#[test]
fn sentinels_replace_a_frozen_primary() {
    assert!(in_lab("sentinel", "freeze: hot-primary").total.timed_out > 50);
}

#[test]
fn sentinels_fail_over_when_they_are_told_to() {
    assert_eq!(
        in_lab("sentinel", "failover: hot-primary").setup.topology,
        Some(Deployment::Sentinel)
    );
}

#[test]
fn an_endpoint_replaces_a_primary_that_stays_silent() {
    assert_within(in_lab("endpoint", "kill: hot-primary").total.failed, 100..=600);
}

#[test]
fn old_connections_to_an_endpoint_get_readonly_once_and_no_write_is_lost() {
    let trial = in_lab("endpoint", "failover: hot-primary");
    // Each of the four connections, for the requests that it had in flight.
    assert_within(trial.errors["READONLY"], 2..=150);
    assert_eq!(trial.lost_writes(), 0);
}

#[test]
fn a_real_client_of_an_endpoint_stays_on_the_demoted_node_until_it_reconnects() {
    let web = Web::new(|request| match request.redis::<u64>(&["INCR", "views"]) {
        Ok(_) => (200, String::new()),
        Err(error) => (if error.code() == Some("READONLY") { 421 } else { 503 }, String::new()),
    });
    let yaml =
        format!("{COUNTING}redis: {{topology: endpoint}}\nfaults: {{at: 1s, failover: shard-1}}");
    let service = format!("--service=web={}", web.command("sleep 99"));
    let [trial] = trials(&yaml, &[&service, "--only=web", "--set=apps.http_timeout=9s"]);
    assert_eq!(
        (Vec::from_iter(trial.errors.keys()), trial.lost_writes()),
        (vec![&"HTTP 421".into()], 0)
    );
    assert!(trial.nodes[1].demand > trial.nodes[0].demand);
}

#[test]
fn by_url_the_audit_agrees_with_the_servers_after_a_failover_that_loses_writes() {
    let (server, sentinels) = under_sentinel();
    let [old, new] = &server.lab.addresses()[..] else { panic!() };
    let url =
        format!("redis+sentinel://:{}@127.0.0.1:1,{}/mymaster", server.password(), sentinels[0]);
    let running = start(COUNTING, &["--url", &url]);
    wait_until(|| server.calls_at(new, "incr") > 50);
    let admin = format!("redis://hotshard-peer:{}@{}", server.password(), sentinels[0]);
    let mut admin = redis::Client::open(admin).unwrap().get_connection().unwrap();
    redis::cmd("SENTINEL").arg(("FAILOVER", "mymaster")).exec(&mut admin).unwrap();
    let [trial] = running.finish().trials();

    // The new primary has run each increment that it holds, its own or replicated.
    let (audit, held) = (trial.counters.unwrap(), server.calls_at(new, "incr"));
    assert!(audit.lost_writes > 0 && server.calls_at(old, "incr") < audit.acknowledged - 100);
    let probes = 1;
    assert_eq!(audit.acknowledged - audit.lost_writes, held - probes);
    assert_eq!(server.ask_at::<u64>(new, "DBSIZE"), 0);
}

#[test]
fn a_sentinel_at_a_plain_url_is_recognised_and_a_wrong_name_is_refused() {
    let (server, sentinels) = under_sentinel();
    let yaml = "keys: {count: 10}\nphases: {duration: 500ms, rate: 100, arrivals: even}";
    let place = format!(":{}@{}", server.password(), sentinels[1]);
    let ran = run(yaml, &["--url", &format!("redis://{place}/3")]);
    assert!(ran.trials::<1>()[0].total.offered == 50 && ran.text().contains("under Sentinel"));
    assert_within(server.calls("get"), 50..=52);
    run(yaml, &["--url", &format!("redis+sentinel://{place}/other")])
        .assert_stopped(2, "[\"mymaster\"]");
}

#[test]
fn an_endpoint_by_url_is_the_only_address_that_is_used() {
    let server = Server::start(2, 0, &[]);
    let yaml =
        "redis: {topology: endpoint}\nkeys: {count: 100}\nphases: {duration: 500ms, rate: 100}";
    run(yaml, &["--url", &server.url()]).assert_stopped(3, "MOVED");
    assert_eq!(server.calls_at(&server.lab.addresses()[1], "set"), 0);
}

#[test]
fn a_topology_that_cannot_be_is_refused() {
    for (redis, words) in [
        ("{topology: sentinel, shards: 3}", "it has one shard"),
        ("{topology: cluster}", "several shards"),
        ("{config: {down-after-milliseconds: 100}}", "needs a `redis.topology`"),
        ("{url: 'redis+sentinel://localhost'}", "lacks the primary's name"),
        ("{replicas: 1}\nfaults: {at: 0, failover: all}", "`sentinel` or `endpoint`"),
        ("{topology: endpoint}\nmitigations: replicas", "leads only to the primary"),
    ] {
        run(&format!("{COUNTING}redis: {redis}"), &[]).assert_stopped(2, words);
    }
}
