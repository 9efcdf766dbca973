//! Settings that the rest of the scenario leaves without effect.

use crate::scenario::error::Problem;
use crate::scenario::{Group, Kind, OnError, Pace, Scenario, Timeout};

/// Each is refused if it is written, and left out of the scenario as resolved.
pub fn idle_settings(scenario: &Scenario) -> Vec<Problem> {
    let mut idle = Vec::new();
    let mut add = |is_idle: bool, parent: &str, settings: &[&str], reason: &str| {
        let paths = settings.iter().filter(|_| is_idle).map(|name| format!("{parent}.{name}"));
        idle.extend(paths.map(|path| Problem::at(&path, reason)));
    };
    let Scenario { redis, apps, origin, .. } = scenario;

    let own_server = ["prefix", "read_only", "spare_memory", "tls", "address_map"];
    add(redis.url.is_none(), "redis", &own_server, "it is for your own server; add `url`");
    let plain = redis.url.as_ref().is_some_and(|url| !url.tls);
    add(plain, "redis", &["tls"], "it needs a `rediss://` URL");
    add(redis.read_only, "redis", &["prefix"], "`read_only` reads keys under their own names");

    let no_origin = "it needs an `origin`; add one, or remove it";
    add(origin.is_none(), "apps", &["on_write"], no_origin);
    add(origin.is_none() && apps.on_error == OnError::Origin, "apps", &["on_error"], no_origin);
    add(apps.timeout == Timeout::NONE, "apps", &["on_timeout"], "it needs a `timeout`");
    let of_retries = ["timeouts", "holds_connection"];
    add(apps.retry.attempts == 1, "apps.retry", &of_retries, "it needs `attempts` above 1");
    let backs_off = apps.reconnects_in_background() && apps.retry.max_backoff.is_some();
    let pauses = ["backoff", "max_backoff"];
    add(
        apps.retry.attempts == 1 && !backs_off,
        "apps.retry",
        &pauses,
        "it needs `attempts` above 1",
    );

    for (index, group) in scenario.keys.iter().enumerate() {
        for (is_idle, settings, reason) in of_group(group, redis.read_only) {
            add(is_idle, &format!("keys.{index}"), settings, reason);
        }
    }
    for (index, phase) in scenario.phases.iter().enumerate() {
        let reason = "`rate: max` sends as soon as there is room, so it has no arrivals";
        add(phase.rate == Pace::Max, &format!("phases.{index}"), &["arrivals"], reason);
    }
    idle
}

type Rule = (bool, &'static [&'static str], &'static str);

fn of_group(group: &Group, read_only: bool) -> [Rule; 7] {
    [
        (group.trace.is_some(), &["count", "zipf"], "`trace` takes its place; remove it"),
        (group.pattern.tail.is_none(), &["zipf"], "the pattern has no `$id`, so it is one key"),
        (group.kind != Kind::String, &["size", "ttl", "value"], "it is for `kind: string` only"),
        (group.ttl.is_none(), &["expire_together"], "it needs a `ttl`"),
        (group.kind != Kind::Stock, &["units", "unpaid"], "it needs `kind: stock`"),
        (group.kind != Kind::Custom, &["setup", "read", "write"], "it needs `kind: custom`"),
        (
            read_only,
            &["preload", "ttl", "setup", "write", "value"],
            "`read_only` loads and writes nothing",
        ),
    ]
}
