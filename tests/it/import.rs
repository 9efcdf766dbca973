//! From a run to a MONITOR log, to a scenario, and to a run again.

use std::fs::{self, File};
use std::process::Command;

use hotshard::internals::{Address, Overrides, Pace, Phase, Plan, Source};

use crate::support::{Server, assert_within, hotshard, trials, wait_until};

const SALE: &str = "
apps: {pipeline: 16, timeout: 30s, pool_timeout: 30s}
keys: {pattern: 'item:$id', count: 5000, zipf: 1.1, size: 64B, writes: 5%}
phases:
  - {duration: 3s, rate: 2000}
  - {duration: 3s, rate: 6000, hot: {key: 'item:phone', share: 60%}}
";

/// What `redis-cli monitor` saves while `play` runs.
fn capture(server: &Server, log: &std::path::Path, play: impl FnOnce()) {
    let Address::Tcp { host, port } = server.address() else { unreachable!() };
    let mut monitor = Command::new("redis-cli")
        .args(["-h", &host, "-p", &port.to_string(), "monitor"])
        .env("REDISCLI_AUTH", server.password())
        .stdout(File::create(log).unwrap())
        .spawn()
        .unwrap();
    let has = |text| fs::read_to_string(log).unwrap().contains(text);
    wait_until(|| has("OK"));
    play();
    server.ask::<String>("ECHO the-end");
    wait_until(|| has("the-end"));
    monitor.kill().unwrap();
    monitor.wait().unwrap();
}

fn requests(phase: &Phase) -> f64 {
    let rate = match phase.rate {
        Pace::Steady(rate) => rate.per_second(None),
        Pace::Ramp { from, to } => from.per_second(None).midpoint(to.per_second(None)),
        Pace::Max => unreachable!(),
    };
    rate * phase.duration.as_secs_f64()
}

#[test]
fn a_captured_run_comes_back_as_its_scenario_and_runs_as_it_is() {
    let (server, dir) = (Server::standalone(), tempfile::tempdir().unwrap());
    capture(&server, &dir.path().join("log"), || {
        drop(trials::<1>(SALE, &["--url", &server.url()]))
    });
    let output = hotshard(dir.path()).args(["import", "log"]).output().unwrap();
    let yaml = String::from_utf8(output.stdout).unwrap();
    println!("{yaml}");

    let plan = Plan::new(&Source::from_text("imported", &yaml), &Overrides::default()).unwrap();
    let group = &plan.scenario.keys[0];
    assert!(group.pattern.to_string().ends_with(":item:$id"));
    assert_within(group.zipf, 1.05..=1.15);
    assert_within(group.count, 5000..=5010);
    assert_within(group.writes.fraction(), 0.04..=0.06);
    assert_eq!(group.size.max.as_u64(), 64);

    // A busy machine moves requests in time, so phases are compared by what they hold.
    let phases = &plan.scenario.phases;
    let hot =
        |phase: &Phase| phase.hot.iter().map(|hot| hot.share.unwrap().fraction()).sum::<f64>();
    let sale = phases.iter().max_by(|a, b| requests(a).total_cmp(&requests(b))).unwrap();
    assert!(sale.hot[0].key.ends_with(":item:phone"));
    assert_within(phases.iter().map(requests).sum(), 0.95 * 24_000.0..=1.05 * 24_000.0);
    assert_within(
        phases.iter().map(|it| requests(it) * hot(it)).sum(),
        0.56 * 18_000.0..=0.64 * 18_000.0,
    );

    let [replayed] =
        trials(&yaml, &["--only", "none", "--scale", "0.2", "--set", "redis.shards=1"]);
    assert_within(replayed.total.offered, 4300..=5300);
}

#[test]
fn a_trace_is_replayed_with_each_key_at_its_share() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("keys.txt");
    fs::write(&path, "商品:a\nb\n商品:a\nc\nb\n商品:a\n".repeat(100)).unwrap();
    let [trial] = trials(
        "keys: {}\nphases: {duration: 1s, rate: 6000}",
        &["--set", &format!("keys.trace={}", path.display())],
    );
    assert_eq!((trial.top_keys.len(), trial.total.misses), (3, 0));
    for (top, (key, share)) in
        trial.top_keys.iter().zip([("商品:a", 0.5), ("b", 0.333), ("c", 0.167)])
    {
        assert_eq!(top.key, key);
        assert_within(top.share, share - 0.03..=share + 0.03);
    }
}
