//! What no peer does: each mitigation, an open loop, an overloaded node. Some of these requests
//! never reach Redis, so the counts and the CPU time are the result's own.

use hotshard::internals::{millis, percent, rate, short};
use hotshard::results::Trial;

use crate::load::{Load, Servers};
use crate::measure::{GENERATOR_CORE, ROUNDS, median, on_core, show};
use crate::support::run;
use crate::tools::Tool;

const LOAD: Load = Load { pipeline: 64, ..Load::USUAL };
const SCENARIO: &str = "
redis: {spare_memory: 8GB}
apps: {instances: 1, connections: 50, pipeline: 64}
keys: {pattern: 'key:$id', count: 100000, size: 100B}
phases: [{duration: 1500ms, rate: max}]";
const HOT: &str = "phases.0.hot={key: 'key:1', share: 90%}";

/// A name, the mitigation, and changes to the scenario.
const PATHS: &[(&str, &str, &[&str])] = &[
    ("none", "none", &[]),
    ("none, 0.1% writes", "none", &["keys.writes=0.1%"]),
    ("l1_cache, all hits", "{l1_cache: {ttl: 1m, prewarm: true}}", &["keys.count=1000"]),
    ("rate_limit, all shed", "{rate_limit: {total: 1}}", &[]),
    ("l1_cache", "l1_cache", &[]),
    ("edge_cache", "edge_cache", &[]),
    (
        "client detector, nothing hot",
        "{l1_cache: {admit: hot}, detect: {client: {hits: 100000000}}}",
        &[],
    ),
    ("bloom_filter", "bloom_filter", &[]),
    ("single_flight", "single_flight", &[]),
    ("rate_limit, none shed", "{rate_limit: {per_key: 50000000}}", &[]),
    ("circuit_breaker", "circuit_breaker", &[]),
    ("scattering", "scattering", &[HOT]),
    ("split_value, 2 parts", "{split_value: {parts: 2}}", &[HOT]),
    (
        "rebuild, ttl_jitter",
        "{rebuild: early_refresh, ttl_jitter: 10%}",
        &["origin={}", "keys.ttl=1h"],
    ),
    ("counter, buckets", "buckets", &["keys={pattern: k, kind: counter, writes: 100%}"]),
    ("stock, lua", "none", &["keys={pattern: k, kind: stock, units: 100000000, writes: 100%}"]),
    (
        "stock, local_quota",
        "{purchase: local_quota}",
        &["keys={pattern: k, kind: stock, units: 100000000, writes: 100%}"],
    ),
    ("full backlog, 500k/s", "none", &["redis.limits.ops=10000", "phases.0.rate=500k"]),
];

pub fn all() {
    let servers = Servers::ready_for(&LOAD);
    let cost = |&(_, mitigation, changes): &(&str, &str, &[&str])| {
        let trial = play(&servers, mitigation, changes);
        trial.generator.cpu_s / trial.total.offered as f64
    };
    let rounds = [(); ROUNDS].map(|()| PATHS.iter().map(cost).collect::<Vec<_>>());
    let of = |path: usize| median(rounds.iter().map(|round| round[path]));
    let row = |(path, (name, ..)): (usize, &(&str, _, _))| {
        vec![name.to_string(), short(of(path).recip()), format!("{:.2}x", of(path) / of(0))]
    };
    show(
        "Each path, at pipeline 64",
        &["path", "requests per CPU-second", "cost against none"],
        PATHS.iter().enumerate().map(row),
    );
    open_loop(&servers);
}

/// At the rate that memtier_benchmark reaches flat out.
fn open_loop(servers: &Servers) {
    let memtier = Tool::Memtier
        .command(&LOAD, servers)
        .map(|memtier| servers.speed_of(memtier, Some(GENERATOR_CORE)));
    let offered = memtier.map_or(1e6, |speed| speed.per_second.round());
    let row = |_| {
        let trial =
            play(servers, "none", &[&format!("phases.0={{duration: 5s, rate: {offered}}}")]);
        let (sent, lag) = (trial.total.share(trial.nodes[0].commands), trial.generator.lag_p99_ms);
        vec![
            rate(offered),
            percent(sent.unwrap()),
            millis(lag.unwrap()),
            millis(trial.total.latency_ms.p99.unwrap()),
        ]
    };
    show(
        "Open loop on one thread",
        &["offered", "sent", "lag p99", "latency p99"],
        (0..ROUNDS).map(row),
    );
}

fn play(servers: &Servers, mitigation: &str, changes: &[&str]) -> Trial {
    let url = servers.url(&LOAD);
    let flags: Vec<_> =
        changes.iter().flat_map(|change| ["--set", change]).chain(["--url", &url]).collect();
    let [trial] = on_core(Some(GENERATOR_CORE), || {
        run(&format!("{SCENARIO}\nmitigations: [{mitigation}]"), &flags)
    })
    .trials();
    trial
}
