//! Random small scenarios on a nearly full server, under each kind of ACL.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::support::cache::{THEIR_KEYS, full_cache};
use crate::support::run;

const CASES: u64 = 16;

fn scenario(random: &mut Random, spare: u64) -> String {
    let mut pick = |choices: &[&str]| choices.choose(random).unwrap().to_string();
    let (count, size) = (pick(&["1", "30", "600", "5000"]), pick(&["8B", "1KiB", "20kB", "300kB"]));
    let (writes, preload) = (pick(&["0%", "30%", "100%"]), pick(&["0%", "100%"]));
    let group = format!("pattern: 'k:$id', count: {count}, writes: {writes}, preload: {preload}");
    let (element, last) = ("x".repeat(pick(&["10", "3000"]).parse().unwrap()), pick(&["3", "-1"]));
    let (keys, mitigation) = match pick(&["string", "cache", "counter", "list", "theirs"]).as_str()
    {
        "string" => {
            (format!("{{{group}, size: {size}}}"), pick(&["none", "scattering", "l1_cache"]))
        }
        "cache" => (
            format!("{{{group}, size: {size}}}\norigin: {{latency: 1ms}}"),
            pick(&["none", "{rebuild: mutex}"]),
        ),
        "counter" => (format!("{{{group}, kind: counter}}"), pick(&["none", "buckets"])),
        "list" => (
            format!(
                "{{{group}, kind: custom, write: [RPUSH, $key, {element}], read: [LRANGE, $key, '0', '{last}']}}"
            ),
            pick(&["none", "scattering"]),
        ),
        _ => ("{pattern: 'user:$id', count: 5000}".into(), "none".into()),
    };
    let mut redis = vec![pick(&["", &format!("spare_memory: {}", spare * 9 / 10)])];
    // With this prefix, a group of ids would spell the user's own keys.
    redis.push(if keys.contains("user:") {
        "read_only: true".into()
    } else {
        pick(&["", "", "", "prefix: 'user:'"])
    });
    redis.retain(|setting| !setting.is_empty());
    let keys = if redis.iter().any(|it| it.contains("prefix")) {
        keys.replace("'k:$id'", "$id")
    } else {
        keys
    };
    format!(
        "redis: {{{}}}\napps: {{instances: {}, pipeline: {}}}\nkeys: {keys}
phases: {{duration: 150ms, rate: {}}}\nmitigations: [{mitigation}]",
        redis.join(", "),
        pick(&["1", "8", "60"]),
        pick(&["1", "32"]),
        pick(&["200", "3000", "max"]),
    )
}

fn each_is_refused_or_harmless(seed: u64, rules: &str) {
    let (server, mut random) = (full_cache(1 << 30), Random::seed_from_u64(seed));
    let url = server.url_with_acl(rules);
    let names: Vec<_> = (1..=THEIR_KEYS).map(|id| format!("user:{id}")).collect();
    let (mut played, mut refused) = (0, 0);
    while played < CASES / 4 || played + refused < CASES {
        let spare = random.random_range(1_000_000..12_000_000);
        let yaml = scenario(&mut random, spare);
        server.leave_spare(spare);
        let ran = run(&yaml, &["--url", &url]);
        server.leave_spare(1 << 30);
        match ran.code {
            Some(0) => played += 1,
            Some(2) => refused += 1,
            _ => ran.assert_stopped(3, "NOPERM"),
        }
        let values: Vec<Option<Vec<u8>>> =
            redis::cmd("MGET").arg(&names).query(&mut server.connect(&server.address())).unwrap();
        let is_whole = values.iter().all(|value| value.as_deref() == Some(&[b'u'; 1000]));
        let keyspace = server.ask::<String>("INFO keyspace");
        assert!(
            is_whole && keyspace.contains(&format!("keys={THEIR_KEYS},expires=0,")),
            "{keyspace}{spare} to spare\n{yaml}\n{}",
            ran.stderr
        );
    }
    assert!(refused > 0);
}

#[test]
fn with_every_permission() {
    each_is_refused_or_harmless(1, "~* &* +@all");
}

#[test]
fn with_the_least_acl() {
    each_is_refused_or_harmless(2, "~* +get +set +unlink +info");
}

#[test]
fn with_data_commands_only() {
    each_is_refused_or_harmless(3, "~* +@all -@dangerous -scan -memory");
}
