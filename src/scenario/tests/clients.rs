//! `apps.client`, and the settings that it gives defaults for.

use serde_json::json;

use super::*;

const LIBRARIES: [&str; 7] =
    ["jedis", "lettuce", "go-redis", "redis-py", "ioredis", "glide", "phpredis"];

fn apps(fragment: &str) -> serde_json::Value {
    plan(fragment).scenario.to_json()["apps"].take()
}

#[test]
fn every_library_has_defaults_that_load_again_in_every_topology() {
    for library in LIBRARIES {
        for redis in ["{}", "{shards: 3}", "{topology: sentinel}", "{topology: endpoint}"] {
            let stored =
                plan(&format!("redis: {redis}\napps: {{client: {library}}}")).scenario.to_json();
            assert_ne!(stored["apps"]["connections"], 2, "{library} has no row");
            let again = Plan::new(&Source::from_text("stored", stored.to_string()), &set(&[]));
            assert_eq!(again.unwrap().scenario.to_json(), stored);
        }
    }
}

#[test]
fn what_is_written_wins_setting_by_setting() {
    let apps =
        apps("redis: {shards: 3}\napps: {client: go-redis, timeout: 1s, refresh: {every: 5s}}");
    assert_eq!(apps["refresh"], json!({"on_error": false, "every": "5s"}));
    assert_eq!(
        json!([apps["timeout"], apps["pool_timeout"], apps["connections"]]),
        json!(["1s", "6s", 20])
    );
}

#[test]
fn a_url_gets_the_row_of_its_topology() {
    for (redis, attempts) in [
        ("{url: 'redis://localhost'}", 1),
        ("{url: 'redis://localhost', topology: cluster}", 5),
        ("{url: 'redis://localhost', shards: 3}", 5),
    ] {
        assert_eq!(
            apps(&format!("redis: {redis}\napps: {{client: jedis}}"))["retry"]["attempts"],
            attempts
        );
    }
}

#[test]
fn some_defaults_follow_other_settings() {
    for (written, setting, expected) in [
        ("{}", "on_timeout", "close"),
        ("{pipeline: 2}", "on_timeout", "keep"),
        ("{pipeline: 2, on_timeout: close}", "on_timeout", "close"),
        ("{client: lettuce, pipeline: 1}", "on_timeout", "close"),
        ("{client: lettuce, timeout: 300ms}", "pool_timeout", "300ms"),
        ("{client: ioredis}", "pool_timeout", "none"),
        ("{client: redis-py}", "pool_timeout", "0s"),
        ("{client: redis-py, workers: 8}", "pool_timeout", "5s"),
    ] {
        assert_eq!(apps(&format!("apps: {written}"))[setting], expected, "{written}");
    }
}

#[test]
fn an_entry_that_names_a_client_has_changed_only_what_it_wrote() {
    let plan = plan("mitigations: {name: js, set: {apps.client: ioredis, apps.handshake: 1}}");
    let changes: Vec<_> =
        plan.trials[0].changes.iter().map(|it| (&*it.path, it.from.is_some())).collect();
    assert_eq!(changes, [("apps.handshake", false), ("apps.client", false)]);
    assert_eq!(plan.trials[0].scenario.apps.timeout, Timeout::NONE);
}

#[test]
fn a_client_that_cannot_be_is_refused() {
    assert_refusals(
        "apps: {client: redispy} => did you mean `redis-py`
         apps: {pipeline: 0} => from 1 to 10000, or `unlimited`
         apps: {client: phpredis, pipeline: 4} => no two requests share a connection
         apps: {client: glide} | phases: {duration: 1s, rate: max} => give `apps.pipeline` a number
         apps: {when_down: queue, pool_timeout: 0} => raise that
         apps: {timeout: none, on_timeout: keep} => it needs a `timeout`
         apps: {refresh: always} => expected `never`
         apps: {refresh: {every: 0}} => apps.refresh.every
         apps: {retry: {attempts: 2, backoff: 1s, max_backoff: 10ms}} => less than `backoff`
         apps: {connect: lazy, retry: {max_backoff: 1s}} => needs `attempts` above 1",
    );
}
