//! The settings of `rate_limit`.

use super::rules::{Checked, rate, require, within};
use crate::base::units::Rate;
use crate::scenario::{Mitigation, Pace, Phase, RateLimit, Scenario, limits};

pub fn check(scenario: &Scenario, entry: &Mitigation, limit: RateLimit, at: &str) -> Checked {
    require!(
        limit.per_key.or(limit.total).is_some(),
        "{at}",
        "it needs a limit, as in `rate_limit: {{per_key: 5000}}` or `{{total: 20k}}`"
    );
    let apps = scenario.apps.instances;
    let time = scenario.duration() - entry.from.unwrap_or_default();
    let least = RateLimit::LEAST_BURST;
    // A scarce `total` starts empty, which is right only if the load would keep it so.
    let is_swamped = mean_load(scenario) * time.as_secs_f64() >= f64::from(2 * least * apps);
    for (name, value, may_be_scarce) in
        [("per_key", limit.per_key, false), ("total", limit.total, is_swamped)]
    {
        let Some(value) = value else { continue };
        require!(!value.is_zero(), "{at}.{name}", "it must be above 0");
        rate(&format!("{at}.{name}"), value, scenario.redis.capacity)?;
        let is_scarce = RateLimit::is_scarce(per_second(scenario, value), apps, time);
        require!(
            !is_scarce || may_be_scarce || limit.burst.is_some(),
            "{at}.{name}",
            "split over {apps} apps, {value} gives each fewer requests in {time:?} than its \
             default burst of {least}, so the trial would not test the limit; use fewer \
             `apps.instances`, a higher limit or longer phases, or set `burst`"
        );
    }
    within(&format!("{at}.burst"), limit.burst.unwrap_or(1), 1..=u32::MAX)
}

/// Requests per second, over the whole trial.
fn mean_load(scenario: &Scenario) -> f64 {
    let per_second = |rate| per_second(scenario, rate);
    let requests = |phase: &Phase| {
        let own = match phase.rate {
            Pace::Steady(rate) => per_second(rate),
            Pace::Ramp { from, to } => (per_second(from) + per_second(to)) / 2.0,
            Pace::Max => f64::INFINITY,
        };
        let hot: f64 = phase.hot.iter().filter_map(|hot| hot.rate).map(per_second).sum();
        (own + hot) * phase.duration.as_secs_f64()
    };
    scenario.phases.iter().map(requests).sum::<f64>() / scenario.duration().as_secs_f64()
}

/// An `x` rate that only a measurement can settle is taken to be large.
fn per_second(scenario: &Scenario, rate: Rate) -> f64 {
    rate.per_second(scenario.redis.capacity.or(Some(limits::RATE)))
}
