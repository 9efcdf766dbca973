//! The `phases` section.

use std::borrow::Cow;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::shapes::OneOrList;
use crate::base::spelling::{OptionalSize, OptionalTime, Time, Word, WordOr};
use crate::base::units::{Rate, Share};

/// A stretch of traffic.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Phase {
    /// Its name in the results. By default `phase-1`, `phase-2` and so on.
    #[serde(default)]
    pub name: String,
    /// How long it lasts.
    #[serde(with = "Time")]
    pub duration: Duration,
    /// Requests per second (`20k`), a multiple of what one node can serve (`1.8x`), a ramp
    /// (`{from, to}`), or `max` to keep every connection full.
    pub rate: Pace,
    /// How requests are spaced.
    #[serde(default)]
    pub arrivals: Arrivals,
    /// Leave it out of the totals and the `slo`.
    #[serde(default)]
    pub warmup: bool,
    /// The key or keys that are hot in it.
    #[serde(default)]
    #[schemars(with = "OneOrList<Hot>")]
    pub hot: Vec<Hot>,
}

impl Phase {
    pub(super) fn default_name(index: usize) -> String {
        format!("phase-{}", index + 1)
    }

    /// Its own rates and those of its hot keys.
    pub(super) fn rates(&self) -> impl Iterator<Item = Rate> {
        self.rate.rates().into_iter().chain(self.hot.iter().filter_map(|hot| hot.rate))
    }

    pub(super) fn scale(&mut self, factor: f64) {
        let own = match &mut self.rate {
            Pace::Steady(rate) => vec![rate],
            Pace::Ramp { from, to } => vec![from, to],
            Pace::Max => vec![],
        };
        let hot = self.hot.iter_mut().filter_map(|hot| hot.rate.as_mut());
        own.into_iter().chain(hot).for_each(|rate| rate.scale(factor));
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Steady(Rate),
    Ramp { from: Rate, to: Rate },
    Max,
}

impl Pace {
    pub(super) fn rates(self) -> Vec<Rate> {
        match self {
            Self::Steady(rate) => vec![rate],
            Self::Ramp { from, to } => vec![from, to],
            Self::Max => vec![],
        }
    }
}

/// A rate that changes evenly over the phase.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Ramp {
    /// The rate at the start.
    from: Rate,
    /// The rate at the end.
    to: Rate,
}

impl<'de> Deserialize<'de> for Pace {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match WordOr::deserialize(deserializer)? {
            WordOr::Word(word) if word == "max" => Ok(Self::Max),
            WordOr::Word(word) => Rate::parse(&word).map(Self::Steady).map_err(|expected| {
                de::Error::custom(format_args!(
                    "{expected}; a phase also takes `max` and `{{from, to}}`"
                ))
            }),
            WordOr::Mapping(Ramp { from, to }) => Ok(Self::Ramp { from, to }),
        }
    }
}

impl Serialize for Pace {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Steady(rate) => rate.serialize(serializer),
            Self::Ramp { from, to } => Ramp { from, to }.serialize(serializer),
            Self::Max => "max".serialize(serializer),
        }
    }
}

impl JsonSchema for Pace {
    fn schema_name() -> Cow<'static, str> {
        "Pace".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let (rate, ramp) = (generator.subschema_for::<Rate>(), generator.subschema_for::<Ramp>());
        json_schema!({"anyOf": [rate, ramp, {"const": "max"}]})
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Arrivals {
    /// At random, as independent users arrive.
    #[default]
    Poisson,
    /// At equal intervals.
    Even,
}

/// A hot key. With neither `share` nor `rate` it gets only the traffic that its group gives it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hot {
    /// Its name. It must fit a group's pattern; the id may be any text.
    pub key: String,
    /// Its share of the phase's traffic.
    pub share: Option<Share>,
    /// Its own rate, on top of the phase's.
    pub rate: Option<Rate>,
    /// The size of its value, in place of the group's.
    #[serde(default, with = "OptionalSize")]
    pub size: Option<ByteSize>,
    /// Write it this often, in place of the group's `writes`.
    #[serde(default, with = "OptionalTime")]
    pub write_every: Option<Duration>,
}
