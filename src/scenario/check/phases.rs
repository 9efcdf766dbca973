//! The `phases` section.

use std::collections::{HashMap, HashSet};

use super::rules::{Checked, count, lasts, names, rate, require, value_size};
use crate::base::text::quote;
use crate::base::units::{LONGEST_KEY, Share};
use crate::scenario::error::Problem;
use crate::scenario::{ByteSize, Depth, Hot, Kind, Pace, Phase, Scenario, limits};

pub fn check(scenario: &Scenario) -> Checked {
    let phases = &scenario.phases;
    require!(!phases.is_empty(), "phases", "add one, as in `- {{duration: 5s, rate: 1000}}`");
    count("phases", phases.len(), limits::PHASES)?;
    names("phases", phases.iter().map(|phase| &phase.name))?;
    let mut sizes = HashMap::new();
    for (index, phase) in phases.iter().enumerate() {
        let at = format!("phases.{index}");
        check_phase(scenario, phase, &at)?;
        for (index, hot) in phase.hot.iter().enumerate() {
            let at = format!("{at}.hot.{index}");
            one_size(&mut sizes, hot, &at)?;
            check_hot(scenario, phase, hot, &at)?;
        }
    }
    require!(
        scenario.duration() <= limits::DURATION,
        "phases",
        "together they last {}, which is over the limit of 24h",
        humantime::format_duration(scenario.duration())
    );
    require!(phases.iter().any(|phase| !phase.warmup), "phases", "all are warm-ups; add another");
    let sends =
        |phase: &Phase| phase.rate == Pace::Max || phase.rates().any(|rate| !rate.is_zero());
    require!(phases.iter().any(sends), "phases", "every `rate` is 0, so nothing would be sent");
    Ok(())
}

fn check_phase(scenario: &Scenario, phase: &Phase, at: &str) -> Checked {
    require!(phase.duration.as_millis() > 0, "{at}.duration", "the least is 1ms");
    require!(
        phase.rate != Pace::Max || scenario.apps.pipeline != Depth::UNLIMITED,
        "{at}.rate",
        "`max` keeps every connection full, which an unlimited one never is; give \
         `apps.pipeline` a number"
    );
    for own in phase.rate.rates() {
        rate(&format!("{at}.rate"), own, scenario.redis.capacity)?;
    }
    let total: f64 = phase.hot.iter().filter_map(|hot| hot.share).map(Share::fraction).sum();
    require!(
        total <= 1.0 + 1e-9,
        "{at}.hot",
        "the shares add up to {}; the most is 100%",
        Share::new(total)
    );
    let mut keys = HashSet::new();
    for (index, Hot { key, .. }) in phase.hot.iter().enumerate() {
        require!(keys.insert(key), "{at}.hot.{index}.key", "it is in this phase twice; keep one");
    }
    Ok(())
}

fn one_size<'a>(sizes: &mut HashMap<&'a str, Option<ByteSize>>, hot: &'a Hot, at: &str) -> Checked {
    let known = sizes.entry(&hot.key).or_default();
    if let Some(size) = hot.size {
        let first = *known.get_or_insert(size);
        require!(
            first == size,
            "{at}.size",
            "a key has one size, and an earlier phase says {first}"
        );
    }
    let most = limits::HOT_KEYS;
    require!(sizes.len() <= most, "{at}", "the hot keys are over the limit of {most}");
    Ok(())
}

fn check_hot(scenario: &Scenario, phase: &Phase, hot: &Hot, at: &str) -> Checked {
    let most = LONGEST_KEY;
    require!(hot.key.len() <= most, "{at}.key", "it is over the limit of {most} bytes");
    let Some(group) = scenario.group_of(&hot.key).map(|index| &scenario.keys[index]) else {
        let patterns = scenario.keys.iter().map(|group| quote(&group.pattern.to_string()));
        let patterns = patterns.collect::<Vec<_>>().join(", ");
        let message = format!("{} must fit the pattern of a group: {patterns}", quote(&hot.key));
        return Err(Problem::at(&format!("{at}.key"), message));
    };
    if let Some(own) = hot.rate {
        require!(hot.share.is_none(), "{at}.rate", "give a `share` or a `rate`, not both");
        require!(phase.rate != Pace::Max, "{at}.rate", "under `rate: max`, give a `share` instead");
        rate(&format!("{at}.rate"), own, scenario.redis.capacity)?;
    }
    if let Some(size) = hot.size {
        require!(group.kind == Kind::String, "{at}.size", "it is for `kind: string` only");
        value_size(&format!("{at}.size"), size)?;
    }
    if let Some(interval) = hot.write_every {
        lasts(&format!("{at}.write_every"), interval)?;
        require!(
            group.kind != Kind::Custom || group.write.is_some(),
            "{at}.write_every",
            "a `custom` group needs a `write` command to write with"
        );
    }
    Ok(())
}
