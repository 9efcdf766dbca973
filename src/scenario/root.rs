//! The top of a scenario.

use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::faults::{ActsOn, Expiring, FaultNeeds};
use super::keys::Kind;
use super::shapes::OneOrList;
use super::{Apps, Fault, Group, Mitigation, Origin, Phase, Redis, Slo, limits};
use crate::base::Secret;
use crate::base::units::Rate;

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
    /// Each entry is one trial. The first is the "before" of every chart.
    #[serde(default)]
    #[schemars(with = "OneOrList<Mitigation>")]
    pub mitigations: Vec<Mitigation>,
    /// The goals that decide whether a trial passes.
    pub slo: Option<Slo>,
}

pub struct HotKey<'a> {
    pub group: usize,
    /// Absent for id 1 of the group.
    pub name: Option<&'a str>,
    pub size: Option<ByteSize>,
}

fn first_seed() -> u64 {
    1
}

impl Scenario {
    /// Of all phases together.
    pub fn duration(&self) -> Duration {
        self.phases.iter().map(|phase| phase.duration).sum()
    }

    /// From the start until the requests that are still waiting are given up on.
    pub fn longest(&self) -> Duration {
        self.duration() + limits::DRAIN
    }

    /// The longest that one attempt of a request can take: the apps' two timeouts, or the trial.
    pub fn patience(&self) -> Duration {
        (self.apps.pool_timeout.0 + self.apps.timeout.0).min(self.longest())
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

    /// The keys named under any phase's `hot`, each once. Where there is none, it is id 1 of the
    /// heaviest group.
    pub fn hot_keys(&self) -> Vec<HotKey<'_>> {
        let mut keys: Vec<HotKey> = Vec::new();
        for hot in self.phases.iter().flat_map(|phase| &phase.hot) {
            let name = Some(hot.key.as_str());
            match keys.iter_mut().find(|known| known.name == name) {
                Some(known) => known.size = hot.size.or(known.size),
                None => keys.extend(self.group_of(&hot.key).map(|group| HotKey {
                    group,
                    name,
                    size: hot.size,
                })),
            }
        }
        if keys.is_empty() {
            let groups = self.keys.iter().enumerate().rev();
            let heaviest = groups.max_by(|(_, a), (_, b)| a.weight.total_cmp(&b.weight));
            keys.extend(heaviest.map(|(group, _)| HotKey { group, name: None, size: None }));
        }
        keys
    }

    /// Staleness can be known only where one process sees every write, and values carry a version.
    pub fn knows_staleness(&self, group: &Group, sliced: bool) -> bool {
        !sliced && !self.redis.read_only && group.kind != Kind::Custom
    }

    /// The origin and its URL, if it is a real database.
    pub fn real_origin(&self) -> Option<(&Origin, &Secret)> {
        self.origin.as_ref().and_then(|origin| Some((origin, origin.url.as_ref()?)))
    }

    pub fn fault_needs(&self) -> impl Iterator<Item = FaultNeeds> {
        self.faults.iter().map(|fault| fault.action.needs())
    }

    /// Which keys the faults expire, one item for each such fault.
    pub fn expirations(&self) -> impl Iterator<Item = Expiring> {
        self.fault_needs().filter_map(|needs| match needs.acts_on {
            ActsOn::Values(keys) => Some(keys),
            _ => None,
        })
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
}
