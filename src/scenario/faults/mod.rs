//! The `faults` section.

mod action;
mod node;

use std::fmt;
use std::time::Duration;

pub use action::{Action, ActsOn, Deletion, Expiring, FaultNeeds, Members, Promotion};
pub use node::NodeRef;
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::base::spelling::{OptionalTime, Time};

/// Something that goes wrong during each trial.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(transform = crate::scenario::shapes::close_each_choice)]
pub struct Fault {
    /// When, from the start of the first phase.
    #[serde(with = "Time")]
    pub at: Duration,
    /// Undo it after this long. By default it stays.
    #[serde(rename = "for", default, with = "OptionalTime")]
    pub lasts: Option<Duration>,
    #[serde(flatten)]
    pub action: Action,
}

/// By hand, because serde's `flatten` would lose the location of an error and accept unknown names.
impl<'de> Deserialize<'de> for Fault {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FaultVisitor)
    }
}

struct FaultVisitor;

impl<'de> Visitor<'de> for FaultVisitor {
    type Value = Fault;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a fault")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fault, A::Error> {
        #[derive(Deserialize)]
        struct Span(#[serde(with = "Time")] Duration);

        let mut at = None;
        let mut lasts = None;
        let mut actions = Vec::new();
        while let Some(name) = map.next_key::<String>()? {
            match name.as_str() {
                "at" => at = Some(map.next_value::<Span>()?.0),
                "for" => lasts = Some(map.next_value::<Span>()?.0),
                _ => actions.push(Action::deserialize(MapAccessDeserializer::new(NamedValue {
                    name: &name,
                    map: &mut map,
                }))?),
            }
        }
        let at = at.ok_or_else(|| de::Error::missing_field("at"))?;
        match <[Action; 1]>::try_from(actions) {
            Ok([action]) => Ok(Fault { at, lasts, action }),
            Err(_) => Err(de::Error::custom(
                "an entry takes exactly one fault, as in `{at: 4s, kill: hot-primary}`",
            )),
        }
    }
}

/// The entry of `map` whose name has just been read.
struct NamedValue<'a, A> {
    name: &'a str,
    map: &'a mut A,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for NamedValue<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error>
    where
        K: DeserializeSeed<'de>,
    {
        seed.deserialize(self.name.into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}
