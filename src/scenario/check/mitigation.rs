//! An entry of `mitigations`, stage by stage.

use super::{Checked, Trial, Written, lasts, rate, require, some, within};
use crate::scenario::{
    Admit, ByteSize, Detect, Group, Kind, Mitigation, Purchase, Rebuild, Scenario, Scope, Share,
    TtlJitter, limits,
};

pub fn check(trial: &Trial, written: Written) -> Checked {
    let (scenario, entry) = (trial.scenario, trial.mitigation());
    let at = &format!("mitigations.{}", trial.entry);
    gates(scenario, entry, at)?;
    detector(scenario, entry, at, written)?;
    fills(scenario, entry, at)?;
    layouts(scenario, entry, at, written)?;
    routes(scenario, entry, at)
}

fn gates(scenario: &Scenario, entry: &Mitigation, at: &str) -> Checked {
    if let Some(from) = entry.from {
        require!(
            entry.has_gate(),
            "{at}.from",
            "only gates can switch on later: edge_cache, l1_cache, bloom_filter, single_flight, \
             rate_limit"
        );
        require!(
            entry.l1_cache.is_none_or(|cache| !cache.prewarm),
            "{at}.from",
            "a cache that switches on mid-incident starts cold; remove `prewarm`"
        );
        let end = scenario.duration();
        require!(from < end, "{at}.from", "the phases end at {end:?}; choose an earlier time");
    }
    if let Some(edge) = entry.edge_cache {
        lasts(&format!("{at}.edge_cache.ttl"), edge.ttl)?;
    }
    if let Some(l1) = entry.l1_cache {
        lasts(&format!("{at}.l1_cache.ttl"), l1.ttl)?;
        within(&format!("{at}.l1_cache.entries"), l1.entries, 1..=limits::L1_ENTRIES)?;
    }
    if let Some(filter) = entry.bloom_filter {
        let sensible = Share::new(1e-6)..=Share::new(0.5);
        within(&format!("{at}.bloom_filter.false_positives"), filter.false_positives, sensible)?;
        let keys: u64 = scenario.keys.iter().map(|group| group.count).sum();
        let most = limits::BLOOM_FILTER_KEYS;
        require!(keys <= most, "{at}.bloom_filter", "{keys} keys are over its limit of {most}");
    }
    if let Some(limit) = entry.rate_limit {
        require!(
            entry.rates().next().is_some(),
            "{at}.rate_limit",
            "it needs a limit, as in `rate_limit: {{per_key: 5000}}` or `{{total: 20k}}`"
        );
        for (name, value) in [("per_key", limit.per_key), ("total", limit.total)] {
            let Some(value) = value else { continue };
            require!(!value.is_zero(), "{at}.rate_limit.{name}", "it must be above 0");
            rate(&format!("{at}.rate_limit.{name}"), value, scenario.redis.capacity)?;
        }
        within(&format!("{at}.rate_limit.burst"), limit.burst.unwrap_or(1), 1..=u32::MAX)?;
    }
    Ok(())
}

fn detector(scenario: &Scenario, entry: &Mitigation, at: &str, written: Written) -> Checked {
    let Some(threshold) = entry.detect.threshold() else { return Ok(()) };
    require!(
        entry.l1_cache.is_some_and(|l1| l1.admit == Admit::Hot),
        "{at}.detect",
        "nothing here would use what it finds; add `l1_cache: {{admit: hot}}`"
    );
    let at = format!("{at}.detect.{}", entry.detect.name());
    within(&format!("{at}.hits"), threshold.hits, 1..=u32::MAX)?;
    require!(threshold.window.as_millis() > 0, "{at}.window", "the least is 1ms");
    match entry.detect {
        Detect::Client { scope, report_every, .. } => {
            let idle = scope == Scope::App && written(&format!("{at}.report_every"));
            require!(!idle, "{at}.report_every", "it needs `scope: fleet`");
            require!(report_every.as_millis() > 0, "{at}.report_every", "the least is 1ms");
        }
        Detect::Lfu(_) if scenario.redis.url.is_none() => {
            let policy = scenario.redis.config.get("maxmemory-policy");
            require!(
                policy.is_some_and(|policy| policy.ends_with("-lfu")),
                "{at}",
                "Redis counts only under an LFU policy; add `maxmemory-policy: allkeys-lfu` to \
                 `redis.config`"
            );
        }
        _ => {}
    }
    Ok(())
}

fn fills(scenario: &Scenario, entry: &Mitigation, at: &str) -> Checked {
    let has_ttl = scenario.keys.iter().any(|group| group.ttl.is_some());
    if let Some(rebuild) = entry.rebuild {
        require!(scenario.origin.is_some(), "{at}.rebuild", "it needs an `origin` to rebuild from");
        require!(
            rebuild == Rebuild::Mutex || has_ttl,
            "{at}.rebuild",
            "it needs keys with a `ttl`"
        );
    }
    let path = format!("{at}.ttl_jitter");
    require!(entry.ttl_jitter.is_none() || has_ttl, "{path}", "it needs keys with a `ttl`");
    match entry.ttl_jitter {
        Some(TtlJitter::Fixed(most)) => lasts(&path, most),
        Some(TtlJitter::OfTtl(share)) => some(&path, share),
        None => Ok(()),
    }
}

fn layouts(scenario: &Scenario, entry: &Mitigation, at: &str, written: Written) -> Checked {
    let hot = hot_keys(scenario);
    let buys = entry.purchase != Purchase::Lua || written(&format!("{at}.purchase"));
    let uses: [(_, _, &[Kind]); 4] = [
        ("scattering", entry.scattering.is_some(), &[Kind::String, Kind::Custom]),
        ("split_value", entry.split_value.is_some(), &[Kind::String]),
        ("buckets", entry.buckets.is_some(), &[Kind::Counter, Kind::Stock]),
        ("purchase", buys, &[Kind::Stock]),
    ];
    for (name, is_used, kinds) in uses {
        require!(
            !is_used || hot.iter().any(|(group, _)| kinds.contains(&group.kind)),
            "{at}.{name}",
            "it applies to hot keys of the kind {}, and there is none",
            kinds.iter().map(|kind| format!("`{kind}`")).collect::<Vec<_>>().join(" or ")
        );
    }
    let pieces = |path: &str, count: u16| {
        within(&format!("{at}.{path}"), count.into(), 1..=limits::PIECES).map(|()| u32::from(count))
    };
    let copies = pieces("scattering.copies", entry.scattering.map_or(1, |it| it.copies))?;
    pieces("buckets.count", entry.buckets.map_or(1, |it| it.count))?;
    if let Some(split) = entry.split_value {
        let parts = pieces("split_value.parts", split.parts)?;
        within(&format!("{at}.split_value.parts_read"), split.parts_read, 1..=split.parts)?;
        require!(
            copies * parts <= limits::PIECES,
            "{at}.split_value.parts",
            "{copies} copies of {parts} parts are over the limit of {} keys",
            limits::PIECES
        );
        for (_, size) in hot.iter().filter(|(group, _)| group.kind == Kind::String) {
            require!(
                *size >= limits::MIN_VALUE_SIZE * parts,
                "{at}.split_value.parts",
                "a hot value of {size} is too small for {parts} parts of at least {}",
                limits::MIN_VALUE_SIZE
            );
        }
    }
    if let Purchase::LocalQuota { batch } = entry.purchase {
        within(&format!("{at}.purchase.local_quota.batch"), batch, 1..=u32::MAX)?;
    }
    Ok(())
}

/// Each hot key's group and least size. Where no phase names one, it is id 1 of the heaviest group.
fn hot_keys(scenario: &Scenario) -> Vec<(&Group, ByteSize)> {
    let mut sizes = std::collections::BTreeMap::new();
    for hot in scenario.phases.iter().flat_map(|phase| &phase.hot) {
        let size: &mut Option<ByteSize> = sizes.entry(&hot.key).or_default();
        *size = size.or(hot.size);
    }
    if sizes.is_empty() {
        let heaviest = scenario.keys.iter().rev().max_by(|a, b| a.weight.total_cmp(&b.weight));
        return heaviest.map(|group| (group, group.size.min)).into_iter().collect();
    }
    let with_group = |(key, size): (&String, Option<ByteSize>)| {
        let group = &scenario.keys[scenario.group_of(key)?];
        Some((group, size.unwrap_or(group.size.min)))
    };
    sizes.into_iter().filter_map(with_group).collect()
}

fn routes(scenario: &Scenario, entry: &Mitigation, at: &str) -> Checked {
    if let Some(replicas) = entry.replicas {
        within(&format!("{at}.replicas.per_shard"), replicas.per_shard, 1..=limits::REPLICAS)?;
    }
    let nodes = scenario.redis.shards * (1 + scenario.lab_replicas(entry));
    let most = limits::NODES;
    require!(
        nodes <= most,
        "redis.shards",
        "with replicas, {nodes} nodes are over the limit of {most}"
    );
    if let Some(breaker) = entry.circuit_breaker {
        within(&format!("{at}.circuit_breaker.requests"), breaker.requests, 1..=u32::MAX)?;
        some(&format!("{at}.circuit_breaker.errors"), breaker.errors)?;
        lasts(&format!("{at}.circuit_breaker.sleep"), breaker.sleep)?;
    }
    Ok(())
}
