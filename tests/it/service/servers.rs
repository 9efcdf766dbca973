//! What a real service meets in the lab, and what the lab tells of it.

use std::collections::HashMap;
use std::sync::Mutex;

use hotshard::results::Verdict::{Fail, Inconclusive, Pass};
use hotshard::results::{Clause, Resource, Trial, Warning};

use super::serve;
use crate::support::web::{Request, Web};
use crate::support::{Server, assert_within};

fn play(web: &Web, changes: &[&str]) -> Trial {
    let [trial] = serve(&web.command("sleep 99"), changes, &[]).trials();
    trial
}

/// The first node's demand, without the AUTH of each connection.
fn for_keys(trial: &Trial) -> u64 {
    trial.nodes[0].demand - trial.nodes[0].usage.unwrap().connections.unwrap()
}

#[test]
fn demand_is_what_the_server_counted_and_the_report_says_so() {
    let twice = Web::new(|request| [(); 2].map(|()| request.look_up())[1].clone());
    let changes = ["redis.replicas=1", "keys.writes=20%"];
    let ran = serve(&twice.command("sleep 99"), &changes, &[]);
    let [trial] = ran.trials();
    let direct_writes = trial.service.as_ref().unwrap().direct_writes;
    assert_eq!((trial.total.ok, trial.total.ok + direct_writes), (twice.seen().len() as u64, 200));
    assert_eq!([for_keys(&trial), trial.nodes[1].demand], [400 - direct_writes, 0]);
    assert!(trial.nodes[0].usage.unwrap().connections >= Some(2) && direct_writes > 0);
    assert_eq!((trial.verdict, trial.total.stale), (Some(Pass), Some(0)));
    assert!(ran.text().contains("the servers' own count"), "{}", ran.text());
}

#[test]
fn a_cache_is_seen_to_be_stale_and_an_answer_without_the_value_proves_nothing() {
    let changes = [
        "keys.value='{\"id\": $id, \"version\": \"$version\"}'",
        "phases.hot={key: 'k:1', share: 100%, write_every: 200ms}",
        "slo.staleness=100ms",
    ];
    let cache = Mutex::new(HashMap::new());
    let for_ever = Web::new(move |request| {
        let mut cache = cache.lock().unwrap();
        let (_, value) = cache.entry(request.path.clone()).or_insert_with(|| request.look_up());
        let parsed: serde_json::Value = serde_json::from_str(value).unwrap();
        (200, format!("{}<p>{}</p>", "x".repeat(20_000), parsed["version"]))
    });
    let cached = play(&for_ever, &changes);
    assert_eq!((cached.verdict, cached.breaches[0].clause), (Some(Fail), Clause::Staleness));
    assert_eq!(play(&Web::new(Request::look_up), &changes).verdict, Some(Pass));
    let mute = play(&Web::new(|request| (request.look_up().0, "ok".into())), &changes);
    assert_eq!(Vec::from_iter(mute.doubts()), [&Warning::StalenessUnknown]);
}

#[test]
fn the_limit_of_the_link_holds_a_real_client_too() {
    let changes = ["redis.limits.ops=100", "phases.duration=2s", "phases.rate=150"];
    let trial = play(&Web::new(Request::look_up), &changes);
    assert_eq!(trial.total.ok, 300);
    // Each new connection counts as four commands, and its AUTH as one.
    let seconds_of_work = (300 + 5 * trial.connections_opened()) as f64 / 100.0;
    assert_within(trial.total.latency_ms.max.unwrap() / 1e3, 0.9 * (seconds_of_work - 2.0)..=60.0);
    let taken: u64 = trial.intervals.iter().map(|interval| interval.commands[0]).sum();
    assert!(trial.connections_opened() > 0 && taken <= 250, "{taken}");
    assert_eq!(trial.bottlenecks(&trial.phases[0])[0].kind, Resource::Commands);
}

#[test]
fn a_delay_and_a_partition_reach_a_real_client_and_spare_replication() {
    let delayed =
        play(&Web::new(Request::look_up), &["faults={at: 0, delay: {node: all, by: 80ms}}"]);
    assert!(delayed.total.latency_ms.p50 >= Some(80.0) && delayed.total.ok == 200);

    // The service reads only from the replica, while the link to the primary is slowed down.
    let from_replica = Web::new(|request| {
        let [primary, replica] =
            request.environment["REDIS_NODES"].split(',').collect::<Vec<_>>()[..]
        else {
            panic!()
        };
        let mut request = request.clone();
        let url = request.environment["REDIS_URL"].replace(primary, replica);
        request.environment.insert("REDIS_URL".into(), url);
        request.look_up()
    });
    let changes = [
        "redis.replicas=1",
        "phases={duration: 4s, rate: 50, hot: {key: 'k:1', share: 100%, write_every: 200ms}}",
        "faults={at: 0, delay: {node: shard-1, by: 2s}}",
        "apps.connections=20",
    ];
    let trial = play(&from_replica, &changes);
    assert!(trial.total.reads_after_write > 0 && trial.total.latency_ms.p50 < Some(1000.0));

    let cut = play(&Web::new(Request::look_up), &["faults={at: 0, partition: all, for: 900ms}"]);
    assert!(cut.total.latency_ms.max > Some(700.0) && cut.total.ok == 200);
}

#[test]
fn the_audit_holds_a_service_to_the_writes_that_it_acknowledges() {
    let counting = |by: &'static str| {
        let web = Web::new(move |request| {
            request.redis::<u64>(&["INCRBY", &format!("k:{}", request.id()), by]).unwrap();
            (204, String::new())
        });
        let changes = ["keys.kind=counter", "keys.writes=100%", "keys.http={write: '/k/$id'}"];
        let trial = play(&web, &changes);
        (trial.verdict.unwrap(), trial.lost_writes(), trial.doubled_writes())
    };
    assert_eq!(["1", "0", "2"].map(counting), [(Pass, 0, 0), (Fail, 200, 0), (Fail, 0, 200)]);
}

#[test]
fn text_values_that_a_restart_loses_are_lost_writes() {
    let web = Web::new(|request| {
        match request.redis::<()>(&["SET", &format!("k:{}", request.id()), &request.body]) {
            Ok(()) => (204, String::new()),
            Err(_) => (503, String::new()),
        }
    });
    let changes = [
        "keys={pattern: 'k:$id', count: 100000, zipf: 0, preload: 0%, writes: 100%, http: {write: 'PUT /k/$id'}}",
        "phases.duration=3s",
        "faults={at: 1s, kill: all, for: 100ms}",
    ];
    let trial = play(&web, &changes);
    assert_within(trial.lost_values, 50..=trial.total.ok - 50);
}

#[test]
fn a_service_that_drops_its_writes_or_finds_nothing_fails() {
    let changes = ["keys.writes=100%", "keys.http={write: '/k/$id'}"];
    assert_eq!(play(&Web::new(|_| (200, String::new())), &changes).lost_values, 20);
    let trial = play(&Web::new(|_| (404, String::new())), &["origin={}"]);
    assert_eq!((trial.verdict, trial.total.lost), (Some(Fail), 200));
}

#[test]
fn an_error_that_is_sent_as_200_is_no_success() {
    let swallowing = Web::new(|request| (200, request.look_up().1));
    let trial = play(&swallowing, &["phases.duration=3s", "faults={at: 2s, kill: all}"]);
    std::assert_matches!(trial.doubts().next(), Some(Warning::ValueMissing { answers: 100.., .. }));
}

#[test]
fn a_sell_out_is_a_right_answer_only_when_the_stock_is_gone() {
    let selling = |kept_back: i64| {
        let web = Web::new(move |request| {
            let take = format!(
                "if tonumber(redis.call('GET', KEYS[1])) > {kept_back} then \
                 return redis.call('DECR', KEYS[1]) + 1 end return 0"
            );
            let sold = request.redis::<u64>(&["EVAL", &take, "1", "tickets"]).unwrap() > 0;
            (if sold { 201 } else { 409 }, String::new())
        });
        let keys =
            "keys={pattern: tickets, kind: stock, units: 100, writes: 100%, http: {write: /buy}}";
        let trial = play(&web, &[keys]);
        (trial.verdict.unwrap(), trial.stock.unwrap().sold)
    };
    assert_eq!([0, 90].map(selling), [(Pass, 100), (Fail, 10)]);
}

#[test]
fn a_fault_that_never_reached_the_service_is_not_survived() {
    let trial = play(&Web::new(|_| (200, String::new())), &["faults={at: 500ms, kill: all}"]);
    assert_eq!(trial.verdict, Some(Inconclusive));
    assert_eq!(Vec::from_iter(trial.doubts()), [&Warning::RedisUnused { had_faults: true }]);
}

#[test]
fn on_a_users_own_server_a_copy_is_told_the_prefix_and_no_key_is_left() {
    let server = Server::standalone();
    let web = Web::new(|request| {
        let key = format!("{}k:{}", request.environment["REDIS_PREFIX"], request.id());
        (200, request.redis(&["GET", &key]).unwrap())
    });
    let [trial] = serve(&web.command("sleep 99"), &[], &["--url", &server.url()]).trials();
    assert_eq!((trial.total.ok, for_keys(&trial), server.keys().len()), (200, 200, 0));
}
