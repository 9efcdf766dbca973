//! One entry of `mitigations`, with all that its checks look at.

use super::rules::Checked;
use crate::base::units::Rate;
use crate::scenario::error::Problem;
use crate::scenario::{Limits, Mitigation, Phase, Redis, Scenario};

/// One entry of `mitigations`, in the scenario that it runs in.
pub struct Trial<'a> {
    /// Before the swept value and the entry's `set`: 1x comes from this one.
    pub original: &'a Redis,
    pub scenario: &'a Scenario,
    pub entry: usize,
    pub slices: Option<u32>,
}

impl Trial<'_> {
    pub(super) fn mitigation(&self) -> &Mitigation {
        &self.scenario.mitigations[self.entry]
    }

    pub(super) fn has_capacity(&self) -> Checked {
        let redis = self.original;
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
            None if self.scenario.redis.limits != Limits::default() => {
                "1x is measured before `--sweep` and any `set` apply, so give `redis.limits` in \
                 the file or with `--set`, or set `redis.capacity`"
            }
            None => "set `redis.limits` (such as `{cpu: 10%}`) or `redis.capacity`",
        };
        Err(Problem::at(
            &path,
            format_args!("an `x` rate needs to know what one node can serve; {fix}"),
        ))
    }
}
