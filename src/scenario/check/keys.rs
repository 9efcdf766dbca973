//! The `keys` section.

use std::collections::HashSet;

use super::commands;
use super::rules::{Checked, count, names, require, value_size, within};
use crate::base::text::quote;
use crate::base::units::Share;
use crate::scenario::{Group, Kind, Scenario, limits};

pub fn check(scenario: &Scenario) -> Checked {
    let groups = &scenario.keys;
    require!(!groups.is_empty(), "keys", "add a group, as in `keys: {{pattern: item:$id}}`");
    count("keys", groups.len(), limits::GROUPS)?;
    for (index, group) in groups.iter().enumerate() {
        check_group(group, &format!("keys.{index}"), scenario.redis.read_only)?;
        for earlier in &groups[..index] {
            let shared = shared_key(earlier, group).or_else(|| shared_key(group, earlier));
            require!(
                shared.is_none(),
                "keys.{index}.pattern",
                "this group and {} can both spell the key {}; give them different patterns",
                quote(&earlier.name),
                quote(&String::from_utf8_lossy(&shared.unwrap_or_default()))
            );
        }
    }
    require!(groups.iter().any(|group| group.weight > 0.0), "keys", "every `weight` is 0");
    names("keys", groups.iter().map(|group| &group.name))
}

fn check_group(group: &Group, at: &str, read_only: bool) -> Checked {
    within(&format!("{at}.weight"), group.weight, 0.0..=1e12)?;
    within(&format!("{at}.count"), group.count, 1..=limits::KEYS)?;
    within(&format!("{at}.zipf"), group.zipf, 0.0..=limits::ZIPF)?;
    value_size(&format!("{at}.size"), group.size.min)?;
    value_size(&format!("{at}.size"), group.size.max)?;
    require!(
        group.ttl.is_none_or(|ttl| ttl.as_millis() > 0),
        "{at}.ttl",
        "the least is 1ms; without a `ttl`, keys do not expire"
    );
    let needed = group.value.as_ref().map_or(0, |value| value.size(group.count));
    require!(
        needed <= group.size.min.as_u64(),
        "{at}.size",
        "`value` takes {needed} bytes; raise `size`, or leave it out"
    );
    require!(
        group.http.is_none() || group.route(false).or(group.route(true)).is_some(),
        "{at}.http",
        "give `read`, `write` or both"
    );
    if group.pattern.tail.is_none() {
        let fix = "the pattern has no `$id`, so it is one key; add `$id` to it";
        require!(group.trace.is_none(), "{at}.trace", "{fix}");
        require!(group.count == 1, "{at}.count", "{fix}");
        require!(group.absent == Share::NONE, "{at}.absent", "{fix}");
    }
    match group.kind {
        Kind::String | Kind::Counter => Ok(()),
        Kind::Stock => stock(group, at),
        Kind::Custom => commands::check(group, at, read_only),
    }
}

fn stock(group: &Group, at: &str) -> Checked {
    require!(group.units.is_some(), "{at}.kind", "`stock` needs `units`, as in `units: 1000`");
    within(&format!("{at}.units"), group.units.unwrap_or_default(), 1..=limits::UNITS)?;
    within(&format!("{at}.count"), group.count, 1..=limits::STOCK_KEYS)?;
    require!(group.preload == Share::ALL, "{at}.preload", "stock is always loaded in full");
    Ok(())
}

/// A key that `one` and `other` both draw. Finds them all only if also called the other way round.
fn shared_key(one: &Group, other: &Group) -> Option<Vec<u8>> {
    let Some(trace) = &one.trace else {
        return other.trace.is_none().then(|| one.pattern.clash_with(&other.pattern))?;
    };
    let (head, other_head) = (&one.pattern.head, &other.pattern.head);
    if !head.starts_with(other_head) && !other_head.starts_with(head) {
        return None;
    }
    let mut names = trace.names.iter().map(|id| one.pattern.with_id(id));
    match &other.trace {
        Some(other_trace) => {
            let ids: HashSet<&[u8]> = other_trace.names.iter().map(|id| &**id).collect();
            names.find(|name| other.pattern.id_in(name).is_some_and(|id| ids.contains(id)))
        }
        None => names.find(|name| other.pattern.numbers(name)),
    }
}
