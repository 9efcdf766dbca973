//! What a file means.

use std::time::Duration;

use super::*;

#[test]
fn only_keys_and_phases_are_required() {
    let Plan { scenario, trials, notes, .. } = plan("phases: {duration: 1s, rate: 10}");
    assert_eq!((scenario.name.as_str(), scenario.seed, scenario.redis.shards), ("test", 1, 1));
    assert_eq!(
        (scenario.keys[0].name.as_str(), scenario.phases[0].name.as_str()),
        ("item", "phase-1")
    );
    assert_eq!((trials.len(), trials[0].mitigation.name.as_str(), notes.len()), (1, "none", 0));
}

#[test]
fn every_built_in_loads_under_its_own_name_with_a_description() {
    for built_in in BUILT_INS {
        let plan = Plan::new(&Source::open(built_in.name).unwrap(), &Overrides::default()).unwrap();
        assert_eq!(plan.scenario.name, built_in.name);
        assert!(plan.scenario.description.is_some(), "{}", built_in.name);
    }
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap();
    assert_eq!(files.count(), BUILT_INS.len(), "a file in scenarios/ is not listed");
}

#[test]
fn the_resolved_scenario_plans_the_same_trials_again() {
    let scaled = Overrides { scale: Some(1.7), ..Overrides::default() };
    let texts = BUILT_INS.iter().map(|built_in| built_in.text).chain([EVERYTHING]);
    let own_server =
        "redis: {url: 'rediss://me:@[::1]/2', tls: {ca: a.pem}, address_map: {'a:1': 'b:2'}}";
    for text in texts.chain([own_server]) {
        let first =
            plan_with(text, &scaled).or_else(|_| plan_with(text, &Overrides::default())).unwrap();
        let stored = Source::from_text("stored", first.scenario.to_json().to_string());
        let again = Plan::new(&stored, &Overrides::default()).unwrap();
        let trials =
            |plan: Plan| plan.trials.into_iter().map(|trial| format!("{:?}", trial.scenario));
        assert_eq!(trials(again).collect::<Vec<_>>(), trials(first).collect::<Vec<_>>());
    }
}

#[test]
fn a_file_as_people_type_and_save_it_means_the_same() {
    let clean = "keys:\n  pattern: 商品:$id\n  count: 1000\n  size: 1000B\nphases:\n\
        - {name: a, duration: 90s, rate: 20000, warmup: true, hot: {key: 商品:秒杀, share: 90%}}\n\
        - {name: b, duration: 90s, rate: 20000}\n";
    let merged = "x-usual: &usual {duration: 90s, rate: 1}\n".to_owned()
        + &clean.replace("b, duration: 90s", "b, <<: [*usual]");
    let typed = [
        ("90%", "90 %"),
        (": 1000\n", ": 1_000\n"),
        ("1000B", "1kb"),
        ("20000", "20k"),
        ("90s", "1m 30s"),
        ("90s", "1.5m"),
        ("true", "yes"),
    ];
    let variants = typed.map(|(usual, other)| clean.replace(usual, other));
    let saved = [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), merged];
    for variant in variants.iter().chain(&saved) {
        let read = Plan::new(&Source::from_text("test", variant), &Overrides::default()).unwrap();
        assert_eq!(read.scenario.to_json(), plan(clean).scenario.to_json(), "{variant}");
    }
}

#[test]
fn a_bare_mechanism_has_its_defaults_and_stacks_are_named_in_order() {
    let trials =
        plan("mitigations: [l1_cache, {split_value: {parts: 4}, single_flight: , l1_cache: }]")
            .trials;
    assert_eq!(trials[0].mitigation.l1_cache.unwrap().ttl, Duration::from_secs(1));
    let stack = &trials[1].mitigation;
    assert_eq!(stack.name, "l1_cache+single_flight+split_value");
    assert_eq!(stack.mechanisms().map(<&str>::from).collect::<Vec<_>>().join("+"), stack.name);
    assert_eq!(stack.split_value.unwrap().parts_read, 4);
    let all = plan(EVERYTHING).trials.pop().unwrap().mitigation;
    assert_eq!(all.mechanisms().map(<&str>::from).collect::<Vec<_>>(), mitigations::MECHANISMS);
}

#[test]
fn server_settings_are_spelled_as_the_server_wants_them() {
    let config = plan(EVERYTHING).scenario.redis.config;
    assert_eq!((&*config["maxmemory"], &*config["lazyfree-lazy-user-del"]), ("1073741824", "yes"));
}

#[test]
fn faults_have_labels_for_charts() {
    let labels: Vec<_> =
        plan(EVERYTHING).scenario.faults.iter().map(|f| f.action.to_string()).collect();
    for label in [
        "kill hot-primary",
        "migrate_slot hot",
        "delay shard-1 by 20ms",
        "delete_big_key shard-1 with del",
        "expire hot",
        "slow_origin 2.5x",
        "drop_fills 50%",
    ] {
        assert!(labels.iter().any(|made| made == label), "{label} is not in {labels:?}");
    }
}

#[test]
fn a_real_origin_is_not_padded_unless_asked() {
    let latency = |origin: &str| plan(origin).scenario.origin.unwrap().latency.max.as_millis();
    assert_eq!(latency("origin:"), 120);
    assert_eq!(latency("origin: {url: 'mysql://db/shop'}"), 0);
    assert_eq!(latency("origin: {url: 'mysql://db/shop', latency: 5ms}"), 5);
}

#[test]
fn a_hot_key_belongs_to_the_group_that_draws_it_or_fits_it_best() {
    let scenario = plan("keys: [{pattern: 'a:$id'}, {pattern: 'a:b:$id'}, {pattern: '$id:b:x'}, {pattern: 'a:one'}]").scenario;
    let groups =
        ["a:7", "a:b:7", "a:b:new", "a:one", "7:b:x", "b"].map(|key| scenario.group_of(key));
    assert_eq!(groups, [Some(0), Some(1), Some(1), Some(3), Some(2), None]);
}

#[test]
fn a_trace_is_found_beside_the_scenario_ranked_and_read_once() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("replay.yaml");
    std::fs::write(folder.path().join("keys.txt"), "b\r\na\n\nc\na\n").unwrap();
    let entries = "mitigations: [none, {name: other, set: {apps.instances: 1}}]";
    std::fs::write(&file, format!("keys: {{trace: keys.txt}}\n{PHASES}\n{entries}")).unwrap();
    let source = Source::open(file.to_str().unwrap()).unwrap();

    let trials = Plan::new(&source, &Overrides::default()).unwrap().trials;
    let [group, other] = [0, 1].map(|trial| &trials[trial].scenario.keys[0]);
    let trace = group.trace.as_ref().unwrap();
    assert_eq!((group.pattern.to_string(), group.count), ("$id".to_owned(), 3));
    assert_eq!(trace.names, [b"a", b"b", b"c"].map(|name| Box::from(&name[..])));
    assert_eq!((&trace.hits[..], &trace.sequence[..]), (&[2, 1, 1][..], &[2, 1, 3, 1][..]));
    assert!(std::sync::Arc::ptr_eq(trace, other.trace.as_ref().unwrap()));

    let error = |change: &str| Plan::new(&source, &set(&[change])).unwrap_err().to_string();
    assert!(error("keys.zipf=1").contains("`trace` takes its place"));
    let path = trace.path.display();
    assert!(error(&format!("keys=[{{trace: '{path}'}}, {{pattern: c}}]")).contains("the key `c`"));
    assert!(
        error(&format!("keys.trace={}", folder.path().display())).contains("a trace is a file")
    );
}
