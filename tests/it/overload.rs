//! Limits, verdicts and warnings: who was the bottleneck, and is that what the result says?

use hotshard::results::{Trial, Verdict, Warning};

use crate::support::{Server, assert_within, run, start, start_with, trials, wait_until};

fn warned(trial: &Trial, kind: impl Fn(&Warning) -> bool) -> bool {
    trial.warnings.iter().any(kind)
}

const ONE_HOT_KEY: &str = "
redis: {shards: 3, limits: {ops: 600}}
apps: {pool_timeout: 1s, timeout: 1s}
keys: {pattern: 'k:$id', count: 1000, zipf: 0}
phases: [{duration: 3s, rate: 1400, hot: {key: 'k:hot', share: 90%}}]
slo: {success: 99.9%}";

#[test]
fn a_hot_shard_drowns_with_its_bystanders_and_each_mitigation_does_its_part() {
    let yaml = format!(
        "{ONE_HOT_KEY}\nmitigations: [none, l1_cache, {{replicas: {{per_shard: 2}}}}, scattering, {{rate_limit: {{per_key: 300}}}}]"
    );
    let ran = run(&yaml, &[]);
    let [none, cached, replicas, scattered, limited] = ran.trials();
    // What the node serves in the phase and in the second that its queue lasts, and the other two's share.
    assert_within(none.total.ok, 1800..=2800);
    assert!(none.bystanders.timed_out > 0 && none.verdict == Some(Verdict::Fail));
    assert!(!warned(&none, |warning| matches!(warning, Warning::PoolLimit { .. })));
    for trial in [&cached, &replicas, &scattered] {
        assert_eq!(
            (trial.total.ok, trial.verdict),
            (trial.total.offered, Some(Verdict::Pass)),
            "{}",
            trial.name
        );
    }
    assert!(
        scattered.skew.unwrap() < 1.2
            && replicas.nodes.len() == 9
            && replicas.peak < none.peak / 2.0
    );
    assert_eq!((limited.bystanders.ok, limited.total.timed_out), (limited.bystanders.offered, 0));
    assert_within(limited.hot.ok, 400..=1100);
    assert_eq!(ran.code, Some(0));
}

#[test]
fn the_exit_code_follows_the_trials_that_are_required() {
    let yaml = "apps: {pool_timeout: 20s, timeout: 20s}\nkeys: {pattern: k}\nphases: [{duration: 300ms, rate: 1000}]
mitigations: [none, {rate_limit: {total: 100}}]\nslo: {success: 99%}";
    assert_eq!(run(yaml, &[]).code, Some(0));
    assert_eq!(run(yaml, &["--require", "none,rate_limit"]).code, Some(1));
    assert_eq!(run(yaml, &["--only", "rate_limit"]).code, Some(1));
    run(yaml, &["--require", "nobody"]).assert_stopped(2, "none, rate_limit");
}

#[test]
fn one_x_is_measured_on_a_node_with_its_limits() {
    for limits in ["ops: 500", "bandwidth: 5MB"] {
        let ran = run(
            &format!(
                "redis: {{limits: {{{limits}}}}}\nkeys: {{pattern: k, size: 10kB}}\nphases: [{{duration: 1s, rate: 0.5x, arrivals: even}}]"
            ),
            &[],
        );
        let result = ran.result();
        assert_within(result.capacity.unwrap(), 350.0..=550.0);
        assert_within(
            result.trials[0].total.offered as f64 - result.capacity.unwrap() / 2.0,
            -1.0..=1.0,
        );
    }
}

#[test]
fn a_pool_that_is_too_small_is_named_and_not_redis() {
    // A paused server stands for a long round trip: it uses no CPU, and the one connection is full.
    let server = Server::standalone();
    let running = start(
        "apps: {instances: 1, connections: 1, pool_timeout: 100ms, timeout: 20s}
keys: {pattern: k}\nphases: [{duration: 3s, rate: 300}]",
        &["--url", &server.url()],
    );
    wait_until(|| server.calls("get") > 10);
    server.ask::<()>("CLIENT PAUSE 1500");
    let [trial] = running.finish().trials();
    assert!(
        warned(&trial, |warning| matches!(warning, Warning::PoolLimit { .. })),
        "{:?}",
        trial.warnings
    );
}

#[test]
fn a_ttl_that_outlasts_the_trial_is_warned_about() {
    let [short, long] = trials(
        "keys: {pattern: k}\nphases: [{duration: 200ms, rate: 100}]
mitigations: [{name: short, l1_cache: {ttl: 50ms}}, {name: long, l1_cache: {ttl: 1m}}]",
        &[],
    );
    let outlasts =
        |trial| warned(trial, |warning| matches!(warning, Warning::TtlOutlastsRun { .. }));
    assert!(outlasts(&long) && !outlasts(&short));
}

#[test]
fn headroom_finds_one_nodes_limit_and_three_times_that_with_scattering() {
    let yaml = "redis: {shards: 3, limits: {ops: 500}}\napps: {pool_timeout: 400ms, timeout: 5s}\nkeys: {pattern: k}
phases: [{duration: 2s, rate: 1000, arrivals: even}]\nmitigations: [none, {scattering: {copies: 3}}]\nslo: {success: 99%}";
    let [none, scattered] = start_with("headroom", yaml, |command| command).finish().trials();
    // The pool's queue takes a fifth more than the node serves in the phase.
    assert_within(none.headroom.unwrap(), 0.4..=0.65);
    assert_within(scattered.headroom.unwrap(), 1.2..=1.95);
    let steps = none.search.unwrap().steps;
    assert!(
        steps
            .iter()
            .any(|step| steps.iter().filter(|other| other.scale == step.scale).count() == 2)
    );
}

#[test]
fn sweeps_and_repeats_are_interleaved() {
    let yaml = "apps: {pool_timeout: 20s, timeout: 20s}\nkeys: {pattern: k}\nphases: [{duration: 300ms, rate: 2000}]\nmitigations: [none, l1_cache]";
    let played: [Trial; 6] = trials(yaml, &["--sweep", "l1_cache.ttl=1ms,1s", "--repeat", "2"]);
    let order: Vec<_> = played.iter().map(|trial| (trial.round, trial.swept.as_deref())).collect();
    assert_eq!(
        order,
        [0, 1].map(|round| [None, Some("1ms"), Some("1s")].map(|value| (round, value))).concat()
    );
    assert!(played[1].costs.l1_hits < played[2].costs.l1_hits);
}

#[test]
fn two_nodes_that_drown_in_turn_are_not_taken_for_a_small_pool() {
    let [trial] = trials("redis: {shards: 2, limits: {ops: 200}}\napps: {pool_timeout: 100ms, timeout: 5s}\nkeys: {pattern: 'k:$id', count: 9}
phases: [{duration: 1s, rate: 800, hot: {key: 'k:{a}', share: 100%}}, {duration: 1s, rate: 800, hot: {key: 'k:{b}', share: 100%}}]", &[]);
    assert!(trial.nodes.iter().all(|node| node.demand > node.commands * 2));
    assert!(!warned(&trial, |warning| matches!(warning, Warning::PoolLimit { .. })));
}

#[test]
fn with_no_pool_timeout_a_request_that_finds_no_room_ends_at_once() {
    let [trial] = trials("apps: {instances: 1, connections: 1, pool_timeout: 0, timeout: 20s}\nkeys: {pattern: k}
phases: [{duration: 1s, rate: 200, arrivals: even}]\nfaults: [{at: 0s, delay: {node: all, by: 100ms}}]", &[]);
    assert_within(trial.total.pool_timeouts, 150..=199);
}

#[test]
fn a_goal_for_requests_that_never_came_is_not_met() {
    let ran = run(
        "keys: {pattern: k}\nphases: [{duration: 200ms, rate: 100}]\nslo: {success: 99%, of: bystanders}",
        &[],
    );
    assert!(
        ran.code == Some(4) && ran.trials::<1>()[0].warnings.contains(&Warning::NothingToJudge)
    );
}

#[test]
fn spreading_a_key_over_more_unlimited_nodes_than_cores_is_warned_about() {
    let cores = std::thread::available_parallelism().unwrap().get();
    let [none, spread] = trials(
        &format!(
            "apps: {{pool_timeout: 20s}}\nredis: {{shards: {}}}\nkeys: {{pattern: k}}\nphases: [{{duration: 200ms, rate: 100}}]\nmitigations: [none, scattering]",
            cores.max(2)
        ),
        &[],
    );
    let crowded = |trial| warned(trial, |warning| matches!(warning, Warning::TooFewCores { .. }));
    assert!(crowded(&spread) && !crowded(&none));
}

/// These saturate the CPU, so `make test` runs them one at a time.
mod alone {
    use super::*;

    #[test]
    fn a_1x_that_is_the_apps_limit_and_not_the_nodes_is_warned_about() {
        let [trial] = trials(
        "redis: {limits: {ops: 10000000}}\napps: {instances: 1, connections: 1}\nkeys: {pattern: k}
phases: [{duration: 200ms, rate: 0.01x}]",
        &[],
    );
        assert!(trial.warnings.contains(&Warning::NodeNotFull));
    }

    #[test]
    fn a_rate_that_the_machine_cannot_generate_names_the_generator() {
        let ran = run(
            "keys: {pattern: k}\nphases: [{duration: 1s, rate: 50000000, arrivals: even}]\nslo: {success: 99%}",
            &[],
        );
        let [trial] = ran.trials();
        assert_eq!(
            (trial.total.offered, trial.verdict, ran.code),
            (50_000_000, Some(Verdict::Inconclusive), Some(4))
        );
        assert!(warned(&trial, |warning| matches!(warning, Warning::GeneratorLimit { .. })));
        assert!(!warned(&trial, |warning| matches!(warning, Warning::PoolLimit { .. })));
    }

    #[test]
    fn answers_are_taken_up_even_while_the_generator_is_behind() {
        let [trial] = trials(
            "apps: {pipeline: 64}\nkeys: {pattern: k}\nphases: [{duration: 4s, rate: 20000000}]",
            &[],
        );
        // Left waiting for the generator to catch up, an answer would take the whole phase.
        assert!(
            trial.total.ok > 0 && trial.slowest.iter().all(|slow| slow.redis_ms < 3000.0),
            "{:?}",
            trial.slowest[0]
        );
    }
}
