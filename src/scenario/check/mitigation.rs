//! An entry of `mitigations`.

use super::rate_limit;
use super::rules::{Checked, Written, lasts, require, some, within};
use super::trial::Trial;
use crate::base::units::Share;
use crate::scenario::mitigations::{Mechanism, MechanismNeeds};
use crate::scenario::root::HotKey;
use crate::scenario::{
    ByteSize, Detect, Group, Kind, Mitigation, Purchase, Scenario, Scope, TtlJitter, limits,
};

pub fn check(trial: &Trial, written: Written) -> Checked {
    let scenario = trial.scenario;
    let entry = trial.mitigation();
    let at = &format!("mitigations.{}", trial.entry);
    from(scenario, entry, at)?;
    detector(scenario, entry, at, written)?;
    // The default counts as a mechanism too, once it is written.
    let purchase =
        written(&format!("{at}.purchase")).then_some(Mechanism::Purchase(entry.purchase));
    for mechanism in entry.mechanisms().chain(purchase) {
        let at = &format!("{at}.{}", mechanism.name());
        needs(scenario, mechanism.needs(), at)?;
        settings(scenario, entry, mechanism, at)?;
    }
    let nodes = scenario.redis.shards * (1 + scenario.lab_replicas(entry));
    let most = limits::NODES;
    require!(
        nodes <= most,
        "redis.shards",
        "with replicas, {nodes} nodes are over the limit of {most}"
    );
    Ok(())
}

fn from(scenario: &Scenario, entry: &Mitigation, at: &str) -> Checked {
    let Some(from) = entry.from else { return Ok(()) };
    require!(
        entry.needs().any(|needs| needs.is_gate),
        "{at}.from",
        "only gates can switch on later: `edge_cache`, `l1_cache`, `bloom_filter`, `single_flight` \
         and `rate_limit`"
    );
    require!(
        entry.l1_cache.is_none_or(|cache| !cache.prewarm),
        "{at}.from",
        "a cache that switches on mid-incident starts cold; remove `prewarm`"
    );
    let end = scenario.duration();
    require!(from < end, "{at}.from", "the phases end at {end:?}; choose an earlier time");
    Ok(())
}

fn detector(scenario: &Scenario, entry: &Mitigation, at: &str, written: Written) -> Checked {
    let Some(threshold) = entry.detect.threshold() else { return Ok(()) };
    require!(
        entry.uses_detector(),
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

fn needs(scenario: &Scenario, needs: MechanismNeeds, at: &str) -> Checked {
    require!(
        !needs.origin || scenario.origin.is_some(),
        "{at}",
        "it needs an `origin` to read from"
    );
    let has_ttl = scenario.keys.iter().any(|group| group.ttl.is_some());
    require!(!needs.ttl || has_ttl, "{at}", "it needs keys with a `ttl`");
    let kinds = needs.hot_kinds;
    require!(
        kinds.is_empty() || hot_keys(scenario).iter().any(|(group, _)| kinds.contains(&group.kind)),
        "{at}",
        "it applies to hot keys of the kind {}, and there is none",
        kinds.iter().map(|kind| format!("`{kind}`")).collect::<Vec<_>>().join(" or ")
    );
    Ok(())
}

fn settings(scenario: &Scenario, entry: &Mitigation, mechanism: Mechanism, at: &str) -> Checked {
    let path = |setting: &str| format!("{at}.{setting}");
    let pieces =
        |setting: &str, count: u16| within(&path(setting), count.into(), 1..=limits::PIECES);
    match mechanism {
        Mechanism::EdgeCache(edge) => lasts(&path("ttl"), edge.ttl),
        Mechanism::L1Cache(l1) => {
            lasts(&path("ttl"), l1.ttl)?;
            within(&path("entries"), l1.entries, 1..=limits::L1_ENTRIES)
        }
        Mechanism::BloomFilter(filter) => {
            within(
                &path("false_positives"),
                filter.false_positives,
                Share::new(1e-6)..=Share::new(0.5),
            )?;
            let keys: u64 = scenario.keys.iter().map(|group| group.count).sum();
            let most = limits::BLOOM_FILTER_KEYS;
            require!(keys <= most, "{at}", "{keys} keys are over its limit of {most}");
            Ok(())
        }
        Mechanism::RateLimit(limit) => rate_limit::check(scenario, entry, limit, at),
        Mechanism::TtlJitter(TtlJitter::Fixed(most)) => lasts(at, most),
        Mechanism::TtlJitter(TtlJitter::OfTtl(share)) => some(at, share),
        Mechanism::Scattering(scattering) => pieces("copies", scattering.copies),
        Mechanism::Buckets(buckets) => pieces("count", buckets.count),
        Mechanism::SplitValue(split) => {
            pieces("parts", split.parts)?;
            within(&path("parts_read"), split.parts_read, 1..=split.parts)?;
            split_parts(scenario, entry, split.parts.into(), &path("parts"))
        }
        Mechanism::Purchase(Purchase::LocalQuota { batch }) => {
            within(&path("local_quota.batch"), batch, 1..=u32::MAX)
        }
        Mechanism::Replicas(replicas) => {
            within(&path("per_shard"), replicas.per_shard, 1..=limits::REPLICAS)
        }
        Mechanism::CircuitBreaker(breaker) => {
            within(&path("requests"), breaker.requests, 1..=u32::MAX)?;
            some(&path("errors"), breaker.errors)?;
            lasts(&path("sleep"), breaker.sleep)
        }
        Mechanism::SingleFlight | Mechanism::Rebuild(_) | Mechanism::Purchase(_) => Ok(()),
    }
}

fn split_parts(scenario: &Scenario, entry: &Mitigation, parts: u32, at: &str) -> Checked {
    let copies = entry.scattering.map_or(1, |scattering| u32::from(scattering.copies));
    let (most, least) = (limits::PIECES, limits::MIN_VALUE_SIZE);
    require!(
        copies * parts <= most,
        "{at}",
        "{copies} copies of {parts} parts are over the limit of {most} keys"
    );
    for (_, size) in hot_keys(scenario).iter().filter(|(group, _)| group.kind == Kind::String) {
        require!(
            *size >= least * parts,
            "{at}",
            "a hot value of {size} is too small for {parts} parts of at least {least}"
        );
    }
    Ok(())
}

/// Each hot key's group and least size.
fn hot_keys(scenario: &Scenario) -> Vec<(&Group, ByteSize)> {
    let sized = |hot: HotKey| {
        let group = &scenario.keys[hot.group];
        (group, hot.size.unwrap_or(group.size.min))
    };
    scenario.hot_keys().into_iter().map(sized).collect()
}
