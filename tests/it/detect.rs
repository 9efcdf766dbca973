//! The detectors, against real servers.

use crate::support::detect::{assert_finds_both, play, two_keys};
use crate::support::{Server, assert_within, run, trials};

#[test]
fn client_finds_a_key_with_a_tenth_of_the_traffic_within_two_windows() {
    let [trial] = trials(
        "
apps: {instances: 4, pipeline: 16}
keys: {pattern: 'k:$id', count: 10000, zipf: 0.5, size: 10B}
phases:
  - {duration: 700ms, rate: 4000}
  - {duration: 3s, rate: 4000, hot: {key: 'k:new', share: 10%}}
mitigations: [{l1_cache: {admit: hot}, detect: {client: {hits: 50, window: 1s}}}]",
        &[],
    );
    let detection = trial.detection.unwrap();
    assert_within(detection.onsets[0].found_after_s.unwrap(), 0.2..=2.0);
    assert!(detection.precision > Some(0.95) && !trial.setup.foresight, "{detection:?}");
    assert_eq!((detection.commands, detection.bytes), (0, 0));
}

#[test]
fn client_recalls_the_top_ten() {
    // The tenth key gets twice the threshold: at the threshold itself, chance would decide.
    let top =
        (1..=10).map(|rank| format!("{{key: 'k:top{rank}', share: {}%}}", 20.0 / f64::from(rank)));
    let yaml = format!(
        "
apps: {{instances: 1, pipeline: 16}}
keys: {{pattern: 'k:$id', count: 10000, zipf: 0.5, size: 10B}}
phases:
  - {{duration: 1s, rate: 4000, hot: &top [{}], warmup: true}}
  - {{duration: 3s, rate: 4000, hot: *top}}
mitigations: [{{l1_cache: {{admit: hot}}, detect: {{client: {{hits: 40}}}}}}]",
        top.collect::<Vec<_>>().join(", ")
    );
    let [trial] = trials(&yaml, &[]);
    let detection = trial.detection.unwrap();
    assert_eq!(detection.onsets.len(), 10);
    assert!(detection.recall >= Some(0.95) && detection.precision >= Some(0.95), "{detection:?}");
}

#[test]
fn a_key_that_has_cooled_is_read_from_redis_again() {
    let yaml = "
apps: {instances: 1}
keys: {pattern: k}
phases:
  - {duration: 500ms, rate: 2000}
  - {duration: 1500ms, rate: 20, arrivals: even}
  - {duration: 1s, rate: 20, arrivals: even}
mitigations:
  - {name: app, l1_cache: {ttl: 1m, admit: hot}, detect: {client: {hits: 100, window: 250ms}}}
  - name: fleet
    l1_cache: {ttl: 1m, admit: hot}
    detect: {client: {hits: 100, window: 250ms, scope: fleet, report_every: 50ms}}
  - {name: known, l1_cache: {ttl: 1m, admit: hot}}";
    let [app, fleet, known] = trials(yaml, &[]);
    for trial in [app, fleet] {
        assert!(trial.costs.l1_hits > 0, "{}", trial.name);
        assert_eq!(trial.phases[2].demand, [trial.phases[2].stats.offered], "{}", trial.name);
    }
    assert_eq!(known.phases[2].demand, [0]);
    assert!(known.setup.foresight && known.detection.unwrap().recall == Some(1.0));
}

#[test]
fn each_setting_of_client_changes_what_the_server_sees() {
    let server = Server::standalone();
    let reads = |settings| play(&server, &format!("{{client: {{{settings}}}}}")).2;
    // An app sees 250 requests a second for the hot key. With no L1, about 5,060 reach Redis.
    assert_within(reads("hits: 50"), 1000..=2500);
    assert_within(reads("hits: 500"), 4700..=5400);
    assert_within(reads("hits: 50, window: 20ms"), 4000..=5400);
    assert_within(reads("hits: 500, scope: fleet, report_every: 50ms"), 1500..=3500);
    assert_within(reads("hits: 500, scope: fleet, report_every: 5s"), 4700..=5400);
}

#[test]
fn proxy_loses_the_key_that_l1_absorbs_and_finds_it_again() {
    let settings = "hits: 100, window: 250ms";
    let fleet = format!("{{client: {{{settings}, scope: fleet, report_every: 50ms}}}}");
    let [proxy, fleet] = trials(&two_keys(&[&format!("{{proxy: {{{settings}}}}}"), &fleet]), &[]);
    assert_finds_both(&proxy);
    assert_finds_both(&fleet);
    // Each time that it finds a key costs 100 reads: twice would be once for each key.
    assert!(proxy.costs.hot_read_commands > 4 * 100, "{:?}", proxy.costs);
    assert!(proxy.detection.unwrap().recall < fleet.detection.unwrap().recall);
}

#[test]
fn monitor_takes_real_samples_of_every_shard() {
    let server = Server::start(2, 0, &[]);
    let (trial, detection, _) = play(&server, "{monitor: {hits: 100, window: 400ms}}");
    assert_finds_both(&trial);
    // Before the load, each node is asked once whether it allows MONITOR.
    assert_within(server.calls("monitor"), detection.commands..=detection.commands + 2);
    assert_within(detection.commands, 8..=24);
    assert!(detection.bytes > 2000);
}

#[test]
fn lfu_asks_for_every_keys_counter() {
    let server = Server::start(1, 0, &[("maxmemory-policy", "allkeys-lfu")]);
    let (trial, detection, _) = play(&server, "{lfu: {hits: 100, window: 400ms}}");
    assert_finds_both(&trial);
    let asked = server.calls("object|freq") + server.calls("scan");
    assert!(asked > 4 * 500 && detection.bytes > 4 * asked);
    assert_within(detection.commands, asked - 10..=asked + 500);
}

#[test]
fn a_detector_that_the_server_cannot_serve_is_refused_before_any_load() {
    let server = Server::standalone();
    server.ask::<()>("ACL SETUSER default -@admin");
    for (detect, reason) in [
        ("lfu", "noeviction, not an LFU one"),
        ("monitor", "refused MONITOR"),
        ("server", "HOTKEYS"),
    ] {
        let ran = run(&two_keys(&["client", detect]), &["--url", &server.url()]);
        ran.assert_stopped(2, &format!("cannot use `detect: {detect}`"));
        ran.assert_stopped(2, reason);
    }
    assert!(server.calls("get") < 10 && server.keys().is_empty());
}

#[test]
fn server_runs_in_the_lab_exactly_if_its_binary_has_hotkeys() {
    let known: Vec<redis::Value> = Server::standalone().ask("COMMAND INFO hotkeys");
    let ran = run(&two_keys(&["known", "server"]), &[]);
    if known == [redis::Value::Nil] {
        ran.assert_stopped(2, "has no HOTKEYS");
        assert!(ran.stderr.contains("the lab's") && !ran.out().join("result.json").exists());
    } else {
        assert_finds_both(&ran.trials::<2>()[1]);
    }
}
