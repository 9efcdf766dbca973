//! Refuses what cannot be played, and any setting that would have no effect.

mod commands;
mod faults;
mod idle;
mod keys;
mod mitigation;
mod phases;
mod servers;
mod sharing;

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

pub(super) use idle::idle_settings;
pub(super) use servers::same_server;

use super::error::{Problem, quote};
use super::{ByteSize, Limits, Mitigation, Phase, Rate, Scenario, Share, limits};

type Checked = Result<(), Problem>;

/// Tells whether the setting at a path was written, rather than left to its default.
type Written<'a> = &'a dyn Fn(&str) -> bool;

/// Refuses the setting at a path, with a message, unless the condition holds.
macro_rules! require {
    ($holds:expr, $path:literal, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::scenario::error::Problem::at(&format!($path), format!($($message)+)));
        }
    };
}
use require;

/// All that does not depend on the entry of `mitigations`.
pub(super) fn scenario(scenario: &Scenario, written: Written) -> Checked {
    name("name", &scenario.name)?;
    servers::check(scenario)?;
    if let Some(idle) = idle_settings(scenario).into_iter().find(|it| written(&it.path.join("."))) {
        return Err(idle);
    }
    keys::check(scenario)?;
    phases::check(scenario)?;
    count("faults", scenario.faults.len(), limits::FAULTS)?;
    count("mitigations", scenario.mitigations.len(), limits::TRIALS)?;
    names("mitigations", scenario.mitigations.iter().map(|entry| &entry.name))?;
    for (index, entry) in scenario.mitigations.iter().enumerate() {
        require!(
            !entry.name.contains(','),
            "mitigations.{index}.name",
            "`--only` takes commas between names; leave the comma out"
        );
    }
    if let Some(slo) = &scenario.slo {
        let latency = slo.p50.or(slo.p99).or(slo.p999);
        require!(
            slo.success.is_some() || latency.is_some() || slo.staleness.is_some(),
            "slo",
            "it has no goal; add `success`, `p50`, `p99`, `p999` or `staleness`"
        );
    }
    Ok(())
}

/// One entry of `mitigations`, in the scenario that it is played in.
pub(super) struct Trial<'a> {
    /// Before the entry's `set`: 1x comes from this one.
    pub base: &'a Scenario,
    pub scenario: &'a Scenario,
    pub entry: usize,
    pub slices: Option<u32>,
}

impl Trial<'_> {
    pub fn check(&self, written: Written) -> Checked {
        mitigation::check(self, written)?;
        sharing::read_only(self)?;
        sharing::sliced(self)?;
        faults::check(self)?;
        self.has_capacity()
    }

    fn mitigation(&self) -> &Mitigation {
        &self.scenario.mitigations[self.entry]
    }

    fn has_capacity(&self) -> Checked {
        let redis = &self.base.redis;
        let measurable = redis.url.is_none() && redis.limits != Limits::default();
        if redis.capacity.is_some()
            || measurable
            || !self.scenario.needs_capacity(self.mitigation())
        {
            return Ok(());
        }
        let has_x = |phase: &Phase| phase.rates().any(Rate::needs_capacity);
        let path = match self.scenario.phases.iter().position(has_x) {
            Some(phase) => format!("phases.{phase}"),
            None => format!("mitigations.{}.rate_limit", self.entry),
        };
        let fix = match redis.url {
            Some(_) => "your own server is never saturated to find it: set `redis.capacity`",
            None => "set `redis.limits` (such as `{cpu: 10%}`) or `redis.capacity`",
        };
        Err(Problem::at(
            &path,
            format_args!("an `x` rate needs to know what one node can serve; {fix}"),
        ))
    }
}

fn within<T: PartialOrd + Display>(path: &str, value: T, range: RangeInclusive<T>) -> Checked {
    let (least, most) = (range.start(), range.end());
    require!(value >= *least, "{path}", "{value} is too low; the least is {least}");
    require!(value <= *most, "{path}", "{value} is over the limit of {most}");
    Ok(())
}

fn count(path: &str, entries: usize, most: usize) -> Checked {
    require!(entries <= most, "{path}", "{entries} entries are over the limit of {most}");
    Ok(())
}

/// For a time that the engine waits for or divides by.
fn lasts(path: &str, time: Duration) -> Checked {
    require!(time >= Duration::from_micros(1), "{path}", "it must be longer than {time:?}");
    Ok(())
}

fn some(path: &str, share: Share) -> Checked {
    require!(share > Share::NONE, "{path}", "it must be above 0%");
    Ok(())
}

fn value_size(path: &str, size: ByteSize) -> Checked {
    let least = limits::MIN_VALUE_SIZE;
    require!(size >= least, "{path}", "a value carries a version stamp, so the least is {least}");
    within(path, size, least..=limits::VALUE_SIZE)
}

fn rate(path: &str, rate: Rate, capacity: Option<f64>) -> Checked {
    let most = match (rate, capacity) {
        (Rate::OfCapacity(_), None) => Rate::OfCapacity(limits::MULTIPLE),
        _ => Rate::PerSecond(limits::RATE),
    };
    let capacity = capacity.or(Some(1.0));
    let fits = rate.per_second(capacity) <= most.per_second(capacity);
    require!(fits, "{path}", "{rate} is over the limit of {most}");
    Ok(())
}

fn name(path: &str, name: &str) -> Checked {
    let most = limits::NAME_LENGTH;
    let fits = !name.trim().is_empty() && name.chars().count() <= most;
    require!(fits, "{path}", "a name has 1 to {most} characters");
    require!(!name.contains(char::is_control), "{path}", "a name is one line of text");
    Ok(())
}

fn names<'a>(list: &str, names: impl Iterator<Item = &'a String>) -> Checked {
    let mut taken = HashSet::new();
    for (index, text) in names.enumerate() {
        name(&format!("{list}.{index}.name"), text)?;
        require!(
            taken.insert(text),
            "{list}.{index}.name",
            "two entries are named {}; give this one another `name`",
            quote(text)
        );
    }
    Ok(())
}
