//! The flags, and an entry's `set`.

use serde_json::{Value, json};

use super::*;
use crate::base::units::Rate;

const CACHES: &str =
    "mitigations: [none, l1_cache, {name: both, l1_cache: {ttl: 3s}, scattering: }]";

fn changed(fragment: &str, change: &str, pointer: &str) -> Value {
    let json = plan_with(fragment, &set(&[change])).unwrap().scenario.to_json();
    json.pointer(pointer).cloned().unwrap_or_default()
}

fn sweep(argument: &str) -> Overrides {
    Overrides { sweep: Some(argument.to_owned()), ..Overrides::default() }
}

fn trials_of(plan: &Plan) -> Vec<(&str, Option<&str>)> {
    plan.trials.iter().map(|trial| (&*trial.mitigation.name, trial.swept.as_deref())).collect()
}

#[test]
fn a_path_reaches_all_of_a_list_or_one_entry_by_name_or_index() {
    let groups = "keys: [{name: a, pattern: 'a:$id'}, {name: b, pattern: 'b:$id'}]";
    let exponents = |change| [0, 1].map(|n| changed(groups, change, &format!("/keys/{n}/zipf")));
    assert_eq!(exponents("keys.zipf=1.2"), [1.2, 1.2]);
    assert_eq!(exponents("keys.b.zipf=1.2"), [0.99, 1.2]);
    assert_eq!(exponents("keys.0.zipf=1.2"), [1.2, 0.99]);
    assert_eq!(changed("", "keys.item.zipf=1.2", "/keys/0/zipf"), 1.2);
    assert_eq!(changed("keys: {pattern: 'count:$id'}", "keys.count=5", "/keys/0/count"), 5);
    let unnamed = "phases: {duration: 1s, rate: 1}";
    assert_eq!(changed(unnamed, "phases.phase-1.rate=2", "/phases/0/rate"), 2);
    assert_eq!(changed("", "keys.zipf=1.2", "/keys/0/zipf"), 1.2);
    assert_eq!(changed("", "phases.sale.rate={from: 1, to: 2}", "/phases/0/rate/to"), 2);
    assert_eq!(changed("", "redis.limits.ops=5k", "/redis/limits/ops"), 5000.0);
    assert_eq!(changed("slo: {p99: 1s}", "slo=null", "/slo"), Value::Null);
    assert_eq!(changed("", "mitigations=[none, l1_cache]", "/mitigations/1/name"), "l1_cache");
}

#[test]
fn a_path_to_a_mechanism_reaches_the_entries_that_have_it() {
    let ttls = |change| {
        [0, 1, 2].map(|n| changed(CACHES, change, &format!("/mitigations/{n}/l1_cache/ttl")))
    };
    assert_eq!(ttls("l1_cache.ttl=5s"), [Value::Null, json!("5s"), json!("5s")]);
    assert_eq!(ttls("mitigations.l1_cache.ttl=5s"), ttls("l1_cache.ttl=5s"));
    assert_eq!(ttls("mitigations.both.l1_cache.ttl=5s"), [Value::Null, json!("1s"), json!("5s")]);
    let detectors = "mitigations:\n- {name: a, l1_cache: {admit: hot}, detect: proxy}\n\
        - {name: b, l1_cache: {admit: hot}, detect: client}";
    assert_eq!(changed(detectors, "detect.client.hits=7", "/mitigations/1/detect/client/hits"), 7);
}

#[test]
fn a_path_that_reaches_nothing_is_refused() {
    for (change, expected) in [
        (
            "rate_limit.total=5",
            "--set: rate_limit.total: no entry of `mitigations` has `rate_limit`",
        ),
        ("phases.sael.rate=5", "no entry of `phases` is named `sael`; did you mean `sale`?"),
        ("phases.1.rate=5", "`phases` has 1 entries, counted from 0"),
        ("phases.hot.share=5%", "no entry of `phases` has `hot`"),
        ("faults.0.at=1s", "`faults` has 0 entries"),
        ("keys.zpif=1", "--set: keys.zpif: unknown setting; did you mean `zipf`?"),
        ("l1_cache.tll=1s", "did you mean `ttl`?"),
        ("slo.p99=null", "nothing to remove"),
        ("keys..zipf=1", "names with dots between"),
        ("keys.zipf=", "a value is missing"),
        ("keys.zipf", "expected PATH=VALUE"),
    ] {
        let error = refusal_with(CACHES, &set(&[change]));
        assert!(error.contains(expected), "{change}: {error}");
    }
}

#[test]
fn an_entry_changes_only_its_own_trial() {
    let trials = plan(
        "faults: {at: 1s, delete_big_key: {node: all}}\nmitigations:\n\
         - {name: calm, set: {faults: []}}\n\
         - {name: lazy, set: {faults.0.delete_big_key.with: unlink, redis.shards: 6}}\n- none",
    )
    .trials;
    let summary = |trial: &TrialPlan| {
        (trial.scenario.redis.shards, trial.scenario.faults.first().map(|it| it.action.to_string()))
    };
    let deletes = |with| Some(format!("delete_big_key all with {with}"));
    let expected = [(1, None), (6, deletes("unlink")), (1, deletes("del"))];
    assert_eq!(trials.iter().map(summary).collect::<Vec<_>>(), expected);
}

#[test]
fn an_entry_cannot_change_what_belongs_to_the_run() {
    assert_refusals(
        "mitigations: {set: {seed: 2}} => the same seeded traffic
         mitigations: {set: {redis.capacity: 2}} => 1x is the same in all trials
         mitigations: {set: {redis.url: 'redis://host'}} => it is the same in all trials
         mitigations: {set: {redis: {shards: 2}}} => name each one with dots
         mitigations: {l1_cache: , set: {l1_cache.ttl: 2s}} => write it in the entry itself
         mitigations: {set: {keys.expire_together: true}} => it needs a `ttl`
         phases: {duration: 1s, rate: 1x} | mitigations: {set: {redis.limits.ops: 5}} => an `x` rate needs",
    );
    plan("origin:\napps: {on_write: set}\nmitigations: [none, {name: bare, set: {origin: null}}]");
}

#[test]
fn scale_multiplies_the_phases_as_each_entry_has_them_and_no_limit() {
    let fragment = "redis: {capacity: 100}\n\
        phases: {duration: 1s, rate: {from: 0.18x, to: 10}, hot: {key: 'item:1', rate: 5}}\n\
        mitigations: [{rate_limit: {total: 7, burst: 8}}, {name: steady, set: {phases.rate: 20}}]";
    let tripled = Overrides { scale: Some(3.0), ..Overrides::default() };
    let [limited, steady] = &plan_with(fragment, &tripled).unwrap().trials[..] else { panic!() };
    let (from, to) = (Rate::OfCapacity(0.54), Rate::PerSecond(30.0));
    assert_eq!(limited.scenario.phases[0].rate, Pace::Ramp { from, to });
    assert_eq!(limited.scenario.phases[0].hot[0].rate, Some(Rate::PerSecond(15.0)));
    assert_eq!(limited.mitigation.rate_limit.unwrap().total, Some(Rate::PerSecond(7.0)));
    assert_eq!(steady.scenario.phases[0].rate, Pace::Steady(Rate::PerSecond(60.0)));

    assert!(
        refusal_with("phases: {duration: 1s, rate: max}", &tripled).contains("cannot be scaled")
    );
    for scale in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        let overrides = Overrides { scale: Some(scale), ..Overrides::default() };
        assert_eq!(refusal_with("", &overrides), "--scale: expected a number above 0");
    }
}

#[test]
fn an_x_rate_needs_limits_that_are_there_before_the_sweep_and_any_set() {
    let half = "phases: {duration: 1s, rate: 0.5x}";
    let limits = sweep("redis.limits.ops=300,600");
    let limiter = "mitigations: {rate_limit: {total: 0.5x}}";
    for error in [
        refusal_with(half, &limits),
        refusal_with(limiter, &limits),
        refusal(&format!("{half}\nmitigations: {{name: a, set: {{redis.limits.ops: 300}}}}")),
    ] {
        assert!(error.contains("1x is measured before `--sweep` and any `set`"), "{error}");
    }
    for redis in ["limits: {ops: 900}", "capacity: 900"] {
        let plan = plan_with(&format!("{half}\nredis: {{{redis}}}"), &limits).unwrap();
        assert_eq!(plan.trials.len(), 2);
    }
}

#[test]
fn a_sweep_plans_each_value_for_the_entries_that_it_changes() {
    let plan = plan_with(CACHES, &sweep("scattering.copies=2, 16")).unwrap();
    let expected = [("none", None), ("l1_cache", None), ("both", Some("2")), ("both", Some("16"))];
    assert_eq!(trials_of(&plan), expected);
    assert_eq!(plan.trials[2].mitigation.scattering.unwrap().copies, 2);

    let entries = "mitigations: [none, {name: fixed, set: {keys.size: 1KB}}]";
    let plan = plan_with(entries, &sweep("keys.size={min: 8B, max: 9B},2KB")).unwrap();
    let expected = [("none", Some("{min: 8B, max: 9B}")), ("none", Some("2KB")), ("fixed", None)];
    assert_eq!(trials_of(&plan), expected);

    for (argument, expected) in [
        ("keys.zipf=1", "give 2 to 200 values"),
        ("keys.zipf=1,1", "given twice"),
        ("l1_cache.ttl=1s,1000ms", "change none of the trials"),
        (
            "keys.zipf=1,-1",
            "--sweep: keys.zipf: -1 is too low; the least is 0 (at the swept value `-1`)",
        ),
        ("mitigations=[none],[none, scattering]", "cannot add or remove entries"),
    ] {
        let error = refusal_with(CACHES, &sweep(argument));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn only_keeps_the_order_of_the_file_and_checks_no_other_entry() {
    let only =
        |names: &[&str]| Overrides { only: names.iter().map(|&n| n.into()).collect(), ..set(&[]) };
    let plan =
        plan_with("mitigations: [none, rebuild, l1_cache]", &only(&["l1_cache", "none"])).unwrap();
    assert_eq!(trials_of(&plan), [("none", None), ("l1_cache", None)]);
    assert_eq!(plan.scenario.mitigations.len(), 2);
    let error = refusal_with(CACHES, &only(&["bath"]));
    assert_eq!(error, "--only: no trial is named `bath`; did you mean `both`?");
}

#[test]
fn a_url_replaces_the_lab_and_says_so() {
    let own = Overrides { url: Some("redis://cache".to_owned()), ..Overrides::default() };
    let plan =
        plan_with("redis: {shards: 3, limits: {cpu: 10%, ops: 5}, config: {hz: 5}}", &own).unwrap();
    let dropped = "redis.shards, redis.limits.cpu, redis.config";
    assert_eq!(
        plan.notes,
        [format!("redis://cache:6379 replaces the lab, so these do not apply: {dropped}")]
    );
    let redis = &plan.trials[0].scenario.redis;
    assert_eq!((redis.shards, redis.limits.cpu, redis.limits.ops), (1, None, Some(5.0)));
    assert_eq!(redis, &plan.scenario.redis);
    assert_refusals_with(
        "mitigations: {set: {redis.shards: 6}} => it changes the lab
         faults: {at: 1s, kill: all} => never does that to your own
         redis: {limits: {ops: 5}} | phases: {duration: 1s, rate: 1x} => never saturated",
        &own,
    );
}

#[test]
fn slices_refuse_what_lives_in_one_process() {
    let sliced = Overrides { sliced: Some(4), ..Overrides::default() };
    assert!(refusal_with("", &sliced).contains("the lab lives in one process"));
    let sliced = Overrides { url: Some("redis://cache".to_owned()), ..sliced };
    plan_with("origin: {url: 'mysql://db/shop'}\nmitigations: l1_cache", &sliced).unwrap();
    assert_refusals_with(
        "redis: {limits: {ops: 5}} => the shaped link
         redis: {limits: {bandwidth: 5MB}} => the shaped link
         faults: {at: 1s, partition: all} => the shaped link
         origin: => the modelled origin
         mitigations: edge_cache => mitigations.edge_cache: it lives in one process
         mitigations: {l1_cache: {admit: hot}, detect: proxy} => the whole fleet
         mitigations: {l1_cache: {admit: hot}, detect: {client: {scope: fleet}}} => the whole fleet
         keys: {kind: stock, units: 1} => the audit of stock
         slo: {staleness: 1s} => staleness cannot be known
         apps: {instances: 3} => 3 apps are too few for 4 slices",
        &sliced,
    );
}
