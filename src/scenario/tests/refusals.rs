//! What cannot be run, or would have no effect.

use super::*;

#[test]
fn numbers_past_a_limit_are_refused() {
    plan("keys: {count: 1e9, size: 512MiB}\nphases: {duration: 24h, rate: 100M}");
    assert_refusals(
        "keys: {count: 1e13} => over the limit of 1000000000000
         keys: {count: 1e30} => far over the limit
         keys: {size: 7B} => version stamp
         keys: {size: 513MiB} => over the limit of 512.0 MiB
         keys: {kind: stock, units: 1, count: 2M} => over the limit of 1000000
         keys: {count: 101M} | mitigations: bloom_filter => over its limit of 100000000
         keys: {ttl: 2years} => 365 days
         apps: {instances: 10000, connections: 100000} => over the limit of 100000
         redis: {shards: 128, replicas: 2} => 384 nodes
         phases: [{duration: 13h, rate: 1}, {duration: 12h, rate: 1}] => limit of 24h
         phases: {duration: 1s, rate: 101M} => over the limit of 100000000/s
         redis: {capacity: 1M} | phases: {duration: 1s, rate: 101x} => over the limit of 100000000/s
         mitigations: {scattering: {copies: 64}, split_value: {parts: 32}} => limit of 1024 keys
         mitigations: {scattering: {copies: 70000}} => far over the limit",
    );
    let list =
        |count, entry: &dyn Fn(u32) -> String| (0..count).map(entry).collect::<Vec<_>>().join(",");
    let hot = list(1001, &|n| format!("{{key: 'item:{n}'}}"));
    for (fragment, limit) in [
        (format!("keys: [{}]", list(201, &|n| format!("{{pattern: 'g{n}:$id'}}"))), 200),
        (format!("mitigations: [{}]", list(201, &|n| format!("{{name: t{n}}}"))), 200),
        (format!("phases: [{}]", list(1001, &|_| "{duration: 1s, rate: 1}".into())), 1000),
        (format!("phases: {{duration: 1s, rate: 1, hot: [{hot}]}}"), 1000),
    ] {
        assert!(refusal(&fragment).ends_with(&format!("over the limit of {limit}")));
    }
}

#[test]
fn groups_must_make_sense_and_stay_apart() {
    plan(
        "keys: [{pattern: 'a$id'}, {pattern: 'a0$id'}, {name: b, pattern: 'a$id:'}, {pattern: '$id'}]",
    );
    assert_refusals(
        "keys: [] => add a group
         keys: [{name: a}, {name: b}] => can both spell the key `key:1`
         keys: [{pattern: 'a1$id'}, {pattern: 'a$id'}] => the key `a11`
         keys: [{pattern: '$id:1'}, {pattern: '2:$id'}] => the key `2:1`
         keys: [{pattern: 'a:$id'}, {pattern: 'a:5'}] => the key `a:5`
         keys: [{pattern: 'a:$id'}, {pattern: 'a/$id'}] => two entries are named `a`
         keys: {pattern: '$id:$id'} => only once
         keys: {pattern: one, count: 5} => no `$id`
         keys: {pattern: one, zipf: 1} => no `$id`
         keys: {weight: 0} => every `weight` is 0
         keys: {kind: counter, ttl: 1s} => `kind: string` only
         keys: {kind: counter, size: 1KB} => `kind: string` only
         keys: {kind: counter} | origin: => `kind: string` only
         keys: {expire_together: true} => needs a `ttl`
         keys: {units: 5} => needs `kind: stock`
         keys: {kind: stock} => needs `units`
         keys: {kind: stock, units: 5, preload: 50%} => loaded in full
         keys: {read: [GET, $key]} => needs `kind: custom`",
    );
}

#[test]
fn phases_and_hot_keys_must_make_sense() {
    assert_refusals(
        "phases: {duration: 0, rate: 1} => the least is 1ms
         phases: {duration: 1s, rate: 0} => nothing would be sent
         phases: {duration: 1s, rate: 1, warmup: true} => all are warm-ups
         phases: {duration: 1s, rate: 1x} => set `redis.limits`
         phases: {duration: 1s, rate: max, arrivals: even} => no arrivals
         phases: [{name: a, duration: 1s, rate: 1}, {name: a, duration: 1s, rate: 1}] => two entries
         phases: {duration: 1s, rate: max, hot: {key: 'item:1', rate: 5}} => give a `share` instead
         phases: {duration: 1s, rate: 1, hot: {key: 'item:1', rate: 5, share: 5%}} => not both
         phases: {duration: 1s, rate: 1, hot: [{key: 'item:1'}, {key: 'item:1'}]} => twice
         phases: {duration: 1s, rate: 1, hot: [{key: 'item:1', share: 60%}, {key: 'item:2', share: 50%}]} => add up to 110%
         phases: [{duration: 1s, rate: 1, hot: {key: 'item:1', size: 8B}}, {duration: 1s, rate: 1, hot: {key: 'item:1', size: 9B}}] => one size",
    );
}

#[test]
fn a_setting_that_would_have_no_effect_is_refused() {
    plan("apps: {on_error: fail}");
    assert_refusals(
        "apps: {on_error: origin} => needs an `origin`
         apps: {on_write: delete} => needs an `origin`
         apps: {retry: {backoff: 1s}} => `attempts` above 1
         redis: {prefix: a} => add `url`
         redis: {read_only: true} => add `url`
         redis: {address_map: {'a:1': 'b:1'}} => add `url`
         redis: {url: 'redis://a', tls: {ca: a.pem}} => `rediss://`
         mitigations: rate_limit => it needs a limit
         mitigations: [l1_cache, l1_cache] => another `name`
         mitigations: rebuild => needs an `origin`
         origin: | mitigations: {rebuild: logical_expiry} => keys with a `ttl`
         mitigations: ttl_jitter => keys with a `ttl`
         mitigations: buckets => `counter` or `stock`
         mitigations: {purchase: lua} => `stock`
         keys: {kind: counter} | mitigations: scattering => `string` or `custom`
         keys: [{pattern: a}, {pattern: b, kind: counter, weight: 2}] | mitigations: split_value => kind `string`
         keys: {size: 63B} | mitigations: split_value => too small for 8 parts
         mitigations: {split_value: {parts: 2, parts_read: 3}} => over the limit of 2
         mitigations: {l1_cache: , detect: client} => `l1_cache: {admit: hot}`
         mitigations: {l1_cache: {admit: hot}, detect: lfu} => LFU policy
         mitigations: {l1_cache: {admit: hot}, detect: {client: {report_every: 1s}}} => `scope: fleet`
         mitigations: {scattering: , from: 1s} => only gates
         mitigations: {l1_cache: , from: 5s} => the phases end at 5s",
    );
}

#[test]
fn a_limit_that_the_default_burst_would_outweigh_is_refused() {
    plan("apps: {instances: 400}\nmitigations: {rate_limit: {per_key: 20, burst: 400}}");
    plan("mitigations: {rate_limit: {total: 1}}");
    assert_refusals(
        "apps: {instances: 400} | mitigations: {rate_limit: {per_key: 20}} => rate_limit.per_key: split over 400 apps
         apps: {instances: 400} | mitigations: {rate_limit: {total: 20}} => or set `burst`
         redis: {capacity: 100} | mitigations: {rate_limit: {per_key: 0.1x}} => default burst of 12
         mitigations: {rate_limit: {per_key: 50}, from: 4s} => fewer requests in 1s",
    );
}

#[test]
fn a_fault_that_cannot_apply_is_refused_with_the_reason() {
    assert_refusals(
        "faults: {at: 5s, kill: all} => the phases end at 5s
         faults: {kill: all} => `at` is missing
         faults: {at: 1s} => exactly one fault
         faults: {at: 1s, kill: all, freeze: all} => exactly one fault
         faults: {at: 1s, kill: shard-2} => no shard 2
         faults: {at: 1s, kill: shard-0} => count from 1
         faults: {at: 1s, replication_lag: all} => needs a replica
         redis: {shards: 3} | faults: {at: 1s, failover: hot-primary} => needs a replica
         redis: {replicas: 1} | faults: {at: 1s, failover: hot-primary} => needs a cluster
         faults: {at: 1s, migrate_slot: hot} => needs a cluster
         faults: {at: 1s, migrate_slot: all} => expected one of: hot
         faults: {at: 1s, flush: all} => needs an `origin`
         faults: {at: 1s, expire: hot} => needs an `origin`
         faults: {at: 1s, slow_origin: 2} => needs an `origin`
         faults: {at: 1s, drop_fills: 5%} => needs an `origin`
         faults: {at: 1s, restart_apps: 5%, for: 1s} => cannot be undone
         faults: {at: 1s, delete_big_key: {node: all}, for: 1s} => cannot be undone",
    );
}

#[test]
fn a_third_failover_of_a_shard_must_wait_for_four_node_timeouts() {
    let scenario = |config: &str, last: &str| {
        format!(
            "redis: {{shards: 3, replicas: 1, config: {{{config}}}}}\n\
             phases: {{duration: 2m, rate: 1}}\n\
             faults: [{{at: 1s, failover: shard-1, for: 2s}}, {last}]"
        )
    };
    plan(&scenario("", "{at: 6s, failover: shard-2, for: 1s}"));
    plan(&scenario("", "{at: 62s, failover: shard-1}"));
    plan(&scenario("cluster-node-timeout: 1000", "{at: 6s, failover: shard-1}"));
    for node in ["shard-1", "hot-primary", "all"] {
        let error = refusal(&scenario("", &format!("{{at: 6s, failover: {node}}}")));
        assert!(error.contains("faults.1") && error.contains("only twice in 60s"), "{error}");
    }
}

#[test]
fn your_own_server_is_kept_safe() {
    assert_refusals(
        "redis: {url: 'redis://a', prefix: ''} => would not keep your keys safe
         redis: {url: 'redis://a', prefix: '{t}'} => hash tag
         redis: {url: 'rediss://a', tls: {cert: a.pem}} => give both",
    );
    let read_only = set(&["redis.url=redis://cache", "redis.read_only=true"]);
    plan_with("mitigations: {l1_cache: {invalidate: tracking}}", &read_only).unwrap();
    assert_refusals_with(
        "keys: {writes: 1%} => writes nothing
         keys: {preload: 5%} => writes nothing
         keys: {kind: stock, units: 1} => sells no stock
         phases: {duration: 1s, rate: 1, hot: {key: 'item:1', write_every: 1s}} => writes nothing
         origin: => cannot fill the cache
         redis: {prefix: a} => their own names
         mitigations: scattering => has to write
         mitigations: {l1_cache: {invalidate: pubsub}} => has to write
         faults: {at: 1s, expire: all} => needs an `origin`",
        &read_only,
    );
}

#[test]
fn a_scenario_cannot_smuggle_a_directive_or_a_command() {
    assert_refusals(
        r#"redis: {config: {dir: /tmp}} => only tuning settings
         redis: {config: {loadmodule: a.so}} => only tuning settings
         redis: {config: {port: 1}} => only tuning settings
         redis: {config: {"hz 5\nport": 1}} => only tuning settings
         redis: {config: {hz: "5\nport 1"}} => expected a whole number
         redis: {config: {maxmemory: 5 --port 1}} => expected a size
         redis: {config: {maxmemory-policy: noeviction --port 1}} => not a choice
         keys: {kind: custom} => needs `read`
         keys: {kind: custom, read: [FLUSHALL]} => then `$key`
         keys: {kind: custom, read: [GET, other]} => then `$key`
         keys: {kind: custom, read: [EVAL, $key, 0]} => not a data command
         keys: {kind: custom, read: [MGET, $key, other]} => not a data command
         keys: {kind: custom, read: [SORT, $key, STORE, other]} => not a data command
         keys: {kind: custom, read: [EXISTS, $key, other]} => `$key` alone
         keys: {kind: custom, read: [incr, $key]} => INCR writes
         keys: {kind: custom, read: [GET, $key], writes: 1%} => needs a `write`
         keys: {kind: custom, read: [GET, $key], write: [BLPOP, $key, 0]} => not a data command
         keys: {kind: custom, read: [GET, $key], write: [PERSIST, $key]} => not a data command
         keys: {kind: custom, read: [GET, $key], setup: [SET, $key, 1]} => clears a key's expiry
         name: "a\nb" => one line"#,
    );
}
