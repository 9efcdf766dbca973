//! An error names the line, the path and the fix.

use super::*;

#[test]
fn an_unknown_name_gets_its_line_its_path_and_the_nearest_name() {
    assert_eq!(
        refusal("apps:\n  instances: 2\n\n  conections: 3"),
        "test.yaml:4: apps.conections: unknown setting; did you mean `connections`?"
    );
    assert_refusals(
        "mitigations: [none, l1] => test.yaml:1: mitigations.1.l1: unknown setting; did you mean `l1_cache`?
         mitigations: {rebuild: mutx} => mitigations.rebuild: `mutx` is not a choice here; did you mean `mutex`?
         faults: {at: 1s, kil: all} => faults.kil: `kil` is not a choice here; did you mean `kill`?
         faults: {at: 1s, kill: hot_primary} => did you mean `hot-primary`?
         faults: {at: 1s, delay: {node: all, by: 1s, jiter: 0}} => faults.delay.jiter: unknown setting; did you mean `jitter`?
         mitigations: {detect: {client: {hit: 1}}} => did you mean `hits`?
         phases: {duration: 1s, rate: {from: 1, too: 2}} => phases.rate.too: unknown setting; did you mean `to`?
         redis: {config: {maxmemory-polcy: x}} => did you mean `maxmemory-policy`?
         mitigations: | - l1_cache: |   ttl: 1s => test.yaml:3: mitigations.0.ttl: unknown here; if it is for `l1_cache`, indent
         mitigations: l1_cache+scattering => write `{l1_cache: , scattering: }`
         slo: {xyz: 1} => expected one of: success, p50, p90, p95, p99, p999, staleness",
    );
    let error = Source::open("flashsale").unwrap_err().to_string();
    assert_eq!(error, "flashsale: no such file or built-in scenario; did you mean `flash-sale`?");
}

#[test]
fn a_check_after_parsing_names_the_line_too() {
    let phases = "phases:\r\n- {duration: 1s, rate: 1}\r\n- name: sale\r\n  duration: 1s\r\n  rate: 1\r\n  hot:\r\n    key: user:1";
    assert_eq!(
        refusal(&format!("\u{feff}name: x\r\n{phases}")),
        "test.yaml:8: phases.sale.hot.key: `user:1` must fit the pattern of a group: `item:$id`"
    );
    assert!(
        refusal("x-a: &a\n  pipeline: 0\napps:\n  <<: *a")
            .starts_with("test.yaml:2: apps.pipeline")
    );
}

#[test]
fn a_value_from_a_flag_or_a_set_is_blamed_there() {
    let error = refusal_with("", &set(&["keys.zipf=-1"]));
    assert_eq!(error, "--set: keys.zipf: -1 is too low; the least is 0");
    assert_eq!(
        refusal("redis: {shards: 3}\nmitigations:\n- name: more\n  set:\n    redis.shards: 0"),
        "test.yaml:5: redis.shards: 0 is too low; the least is 1 (with the `set` of the trial `more`)"
    );
    let error = refusal("faults: {at: 1s, kill: hot-replica}\nmitigations: [replicas, none]");
    assert!(
        error.starts_with("test.yaml:1: faults.kill") && error.ends_with("(in the trial `none`)")
    );
}

#[test]
fn a_value_that_could_mean_two_things_says_how_to_write_it() {
    assert_refusals(
        "slo: {success: 90} => write `90%`
         slo: {success: 0.9} => write `90%` or `0.9%`
         slo: {p99: 5} => write `5s` or `5ms`
         slo: {p99: 5M} => write `m` for minutes
         keys: {count: '1,000'} => expected a whole number
         keys: {count: 1.5} => expected a whole number
         keys: {zipf: .nan} => expected a number
         keys: {size: 1 kilo} => expected a size
         keys: {size: {min: 2KB, max: 1KB}} => swap them
         phases: {duration: 1s, rate: fast} => a phase also takes `max`
         phases: {duration: 1s} => phases: `rate` is missing
         keys: {ttl: } => keys.ttl: it has no value
         redis: 3 => expected a mapping such as `{shards: ...}`, found `3`
         mitigations: {l1_cache: {admit: [all]}} => expected one of: all, hot",
    );
}

#[test]
fn text_that_is_not_yaml_names_the_cause() {
    assert_refusals(
        "seed: 1 | name: a | seed: 2 => test.yaml:3: `seed` is given twice
         apps: | \tinstances: 1 => test.yaml:2: YAML cannot be indented with tabs
         ```yaml => Markdown fence
         name:\u{a0}a => line 1 has a no-break or wide space
         name：a => line 1 has a full-width colon
         name: a | --- => a file holds one scenario
         keys: |   pattern: {user}:$id => put a pattern with braces in quotes
         name: !secret a => no `!tags`",
    );
}

#[test]
fn a_file_past_a_limit_is_refused_with_that_limit() {
    let doubling = (1..40).map(|n| format!("x-{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let repeated = format!("x-a: &a {}\nx-b: [{}]", "a".repeat(500_000), "*a,".repeat(50));
    for (text, limit) in [
        (format!("# {}", "a".repeat(1 << 20)), "limit of 1.0 MiB"),
        (format!("name: {}", "[".repeat(500_000)), "limit of 32 levels"),
        (format!("name:\n{}x", "- ".repeat(40)), "limit of 32 levels"),
        ("name: &a [*a]".to_owned(), "limit of 32 levels"),
        (format!("x-0: &a0 a\n{}", doubling.collect::<String>()), "limit"),
        (repeated, "limit of 100000 values or 4.0 MiB"),
    ] {
        let error = refusal(&text);
        assert!(error.contains(limit), "{error}");
    }
}

#[test]
fn no_password_is_in_an_error_a_note_or_the_resolved_scenario() {
    for fragment in [
        "redis: redis://me:hunter2@host",
        "redis: {url: 'redis://me:hunter2/x@host'}",
        "redis: {url: 'redis://hunter2#x@host'}",
        "redis: {url: 'http://:hunter2@host'}",
        "redis: {'redis://:hunter2@host': 1}",
        "redis: {shards: 'unix:///s?pass=a@hunter2'}",
        "origin: {url: 'postgres://me:hunter2@host'}",
    ] {
        assert!(!refusal(fragment).contains("hunter2"), "{}", refusal(fragment));
    }
    assert!(!refusal_with("", &set(&["redis://:hunter2@host"])).contains("hunter2"));
    let plan = plan(
        "redis: {url: 'redis://me:hunter2@host', shards: 3}\n\
         origin: {url: 'mysql://me:hunter2@db/shop'}\n\
         mitigations: {set: {origin: {url: 'mysql://you:hunter2@db/shop'}}}",
    );
    assert!(!format!("{plan:?}{}", plan.scenario.to_json()).contains("hunter2"));
    let origin = plan.trials[0].scenario.origin.as_ref().unwrap();
    assert_eq!(origin.url.as_ref().unwrap().reveal(), "mysql://you:hunter2@db/shop");
}
