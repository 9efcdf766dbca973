//! The top of a scenario.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema::OneOrList;
use super::{Apps, Fault, Group, Mitigation, Origin, Phase, Rate, Redis, Slo, check};

/// A hot-key incident, and the mitigations to try against it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "hotshard scenario", extend("patternProperties" = {"^x-": true}))]
pub struct Scenario {
    /// Names the report. By default, the file's name.
    #[serde(default)]
    pub name: String,
    /// One sentence for the report.
    pub description: Option<String>,
    /// The same seed gives the same arrivals and keys.
    #[serde(default = "first_seed")]
    pub seed: u64,
    /// The servers: a lab that hotshard starts, or your own.
    #[serde(default)]
    pub redis: Redis,
    /// The simulated instances of your service.
    #[serde(default)]
    pub apps: Apps,
    /// One group of keys, or a list of groups.
    #[schemars(with = "OneOrList<Group>")]
    pub keys: Vec<Group>,
    /// The traffic, one phase after another.
    #[schemars(with = "OneOrList<Phase>")]
    pub phases: Vec<Phase>,
    /// The database behind the cache. Without one, a miss is an answer.
    pub origin: Option<Origin>,
    /// What goes wrong, and when.
    #[serde(default)]
    #[schemars(with = "OneOrList<Fault>")]
    pub faults: Vec<Fault>,
    /// Each entry is played as one trial. The first is the "before" of every chart.
    #[serde(default)]
    #[schemars(with = "OneOrList<Mitigation>")]
    pub mitigations: Vec<Mitigation>,
    /// The goals that decide whether a trial passes.
    pub slo: Option<Slo>,
}

fn first_seed() -> u64 {
    1
}

impl Scenario {
    /// Of all phases together.
    pub fn duration(&self) -> Duration {
        self.phases.iter().map(|phase| phase.duration).sum()
    }

    /// Whether a trial of `mitigation` has an `x` rate.
    pub fn needs_capacity(&self, mitigation: &Mitigation) -> bool {
        let phases = self.phases.iter().flat_map(Phase::rates);
        phases.chain(mitigation.rates()).any(Rate::needs_capacity)
    }

    /// Multiplies the rates of the phases and of their hot keys.
    pub fn scale(&mut self, factor: f64) {
        self.phases.iter_mut().for_each(|phase| phase.scale(factor));
    }

    /// The group that a hot key belongs to: the one that draws it, or else the closest fit.
    pub fn group_of(&self, key: &str) -> Option<usize> {
        let name = key.as_bytes();
        let groups = self.keys.iter().enumerate();
        let fits: Vec<_> =
            groups.filter_map(|(index, group)| Some((index, group.pattern.id_in(name)?))).collect();
        let contested = fits.len() > 1;
        let distance =
            |&(index, id): &(usize, &[u8])| (contested && !self.keys[index].draws(name), id.len());
        fits.into_iter().min_by_key(distance).map(|(index, _)| index)
    }

    /// The replicas of each shard of the lab, in a trial of `mitigation`.
    pub fn lab_replicas(&self, mitigation: &Mitigation) -> u32 {
        self.redis.replicas.max(mitigation.replicas.map_or(0, |replicas| replicas.per_shard))
    }

    /// As resolved, with the defaults that apply and no secrets. It loads again as a scenario.
    pub fn to_json(&self) -> Value {
        let mut json = serde_json::to_value(self).unwrap_or_default();
        for setting in check::idle_settings(self) {
            if let Some(value) = json.pointer_mut(&format!("/{}", setting.path.join("/"))) {
                *value = Value::Null;
            }
        }
        drop_unset(&mut json);
        json
    }
}

pub(super) fn drop_unset(json: &mut Value) {
    match json {
        Value::Array(list) => list.iter_mut().for_each(drop_unset),
        Value::Object(settings) => settings.retain(|name, value| {
            // In a `set`, a null or an empty list is a change like any other.
            if name != "set" {
                drop_unset(value);
            }
            match value {
                Value::Array(list) => !list.is_empty(),
                Value::Object(inner) => !inner.is_empty(),
                other => !other.is_null(),
            }
        }),
        _ => {}
    }
}
