//! Entries are compared on equal terms.

use hotshard::results::Verdict::{Fail, Pass};

use crate::support::run;

/// Twice what the node can serve.
const OVERLOAD: &str = "redis: {limits: {ops: 200}}
keys: {pattern: 'k:$id', count: 1000}
phases: {duration: 2s, rate: 400, hot: {key: 'k:1', share: 90%}}
";

#[test]
fn a_limiter_that_serves_nearly_nothing_fails_and_the_cache_wins() {
    let entries = "mitigations: [none, {name: drop-all, rate_limit: {total: 20}}, l1_cache]
slo: {p50: 100ms}";
    let ran = run(&format!("{OVERLOAD}{entries}"), &[]);
    let [_, drop_all, l1_cache] = ran.trials();
    assert_eq!(drop_all.verdict, Some(Fail));
    assert!(l1_cache.total.success() > Some(0.9), "{:?}", l1_cache.total);
    assert!(ran.text().contains("l1_cache lifts success from"), "{}", ran.text());
}

#[test]
fn less_load_or_a_looser_goal_says_so_and_neither_wins_nor_passes_the_run() {
    let entries = "mitigations:
  - none
  - {name: tuned, set: {phases.rate: 50}}
  - {name: lax, set: {slo.success: 1%}}
slo: {success: 90%}";
    let ran = run(&format!("{OVERLOAD}{entries}"), &[]);
    let [_, tuned, lax] = ran.trials();
    assert_eq!((tuned.verdict, lax.verdict, ran.code), (Some(Pass), Some(Pass), Some(1)));
    let summary = ran.summary();
    for words in [
        "# scenario: “none” misses the goal",
        "changes the load: phases.0.rate at 50 rather than 400",
        "changes the goal: slo.success at 1% rather than 90%",
    ] {
        assert!(summary.contains(words), "{words}: {summary}");
    }
}

#[test]
fn a_larger_node_wins_at_the_cost_of_its_size() {
    let entries = "mitigations: [none, {name: larger, set: {redis.limits.ops: 4000}}]
slo: {success: 90%}";
    let ran = run(&format!("{OVERLOAD}{entries}"), &[]);
    assert!(ran.text().contains("larger lifts success"), "{}", ran.text());
    assert!(ran.text().contains("Its cost: redis.limits.ops at 4000 rather than 200."));
}

#[test]
fn a_swept_limit_is_a_cost_and_a_swept_load_is_no_fix() {
    let swept = |values| run(&format!("{OVERLOAD}slo: {{success: 90%}}"), &["--sweep", values]);
    let larger = swept("redis.limits.ops=200,4000").text();
    assert!(larger.contains("Its cost: redis.limits.ops at 4000 rather than 200."), "{larger}");
    let lighter = swept("phases.rate=400,50");
    assert!(lighter.text().contains("with phases.rate at 50 rather than 400, none lifts success"));
    assert!(lighter.code == Some(0) && !lighter.text().contains("Its cost"), "{}", lighter.text());
}

#[test]
fn the_headline_names_a_later_phase_in_which_its_winner_is_worse() {
    let yaml = "redis: {shards: 3, limits: {ops: 200}}
keys: {pattern: 'k:$id', count: 100}
phases:
  - {name: sale, duration: 2s, rate: 400, hot: {key: 'k:1', share: 90%}}
  - {name: cool, duration: 500ms, rate: 10}
  - {name: repricing, duration: 3s, rate: 60, hot: {key: 'k:1', share: 50%, write_every: 12ms}}
mitigations: [none, scattering]";
    let summary = run(yaml, &[]).summary();
    let headline = summary.lines().next().unwrap();
    assert!(headline.contains("scattering lifts success"), "{headline}");
    assert!(headline.contains("but success falls") && headline.ends_with("during “repricing”"));
}

#[test]
fn a_mechanism_does_not_get_the_credit_for_its_set() {
    let yaml = "redis: {limits: {bandwidth: 1MB}}
keys: [{pattern: 'k:$id', count: 10, size: 20KB}, {pattern: 'other:$id', weight: 0, size: 8B, count: 1}]
phases: {duration: 1s, rate: 200, hot: {key: 'k:1', share: 90%}}
mitigations:
  - none
  - {name: moved, set: {phases.hot.key: 'other:1'}}
  - {bloom_filter: {}, set: {keys.0.size: 8B}}
slo: {success: 90%}";
    let text = run(yaml, &[]).text();
    for words in
        ["bloom_filter lifts", "It has keys.0.size at 8B rather than 20KB.", "goal: moved."]
    {
        assert!(text.contains(words), "{words}: {text}");
    }
}

#[test]
fn a_pass_that_rests_on_the_end_of_the_load_says_so() {
    let ran = run(&format!("{OVERLOAD}apps: {{pool_timeout: 20s, timeout: 20s}}\nslo: {{}}"), &[]);
    assert!(
        ran.code == Some(0) && ran.text().contains("It may not last: a node's queue"),
        "{}",
        ran.text()
    );
}

#[test]
fn reading_only_a_part_of_a_value_is_a_cost() {
    let ran = run(
        "keys: {pattern: k}\nphases: {duration: 300ms, rate: 100}
mitigations: [none, {split_value: {parts: 8, parts_read: 1}}]",
        &[],
    );
    assert!(ran.summary().contains("a read gets 1 of a value"), "{}", ran.summary());
}
