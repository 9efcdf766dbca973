//! The settings of `apps` that describe its Redis client.

use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::limits;
use super::load::parse_whole;
use crate::base::spelling::{Word, WordOr, spelled_as_word};
use crate::base::text::quote;
use crate::base::units::LONGEST_TIME;

/// Each has its defaults in `load/libraries.yaml`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(description = "A client library.")]
pub enum Library {
    Jedis,
    Lettuce,
    GoRedis,
    RedisPy,
    Ioredis,
    Glide,
    Phpredis,
}

/// `pipeline`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Depth(pub u32);

impl Depth {
    pub const UNLIMITED: Self = Self(u32::MAX);
}

impl Word for Depth {
    const NAME: &str = "Pipeline";

    fn parse(text: &str) -> Result<Self, String> {
        match parse_whole(text).map(u32::try_from) {
            _ if text == "unlimited" => Ok(Self::UNLIMITED),
            Ok(Ok(depth @ 1..=limits::PIPELINE)) => Ok(Self(depth)),
            _ => Err(format!(
                "expected a number from 1 to {}, or `unlimited`, found {}",
                limits::PIPELINE,
                quote(text)
            )),
        }
    }

    fn write(&self) -> Value {
        if *self == Self::UNLIMITED { "unlimited".into() } else { self.0.into() }
    }

    fn schema() -> Schema {
        json_schema!({"anyOf": [
            {"type": "integer", "minimum": 1},
            {"type": "string", "pattern": "^(unlimited|[0-9][0-9_.]*k?)$"},
        ]})
    }
}

/// A duration, or `none`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeout(pub Duration);

impl Timeout {
    pub const NONE: Self = Self(LONGEST_TIME);
}

impl Word for Timeout {
    const NAME: &str = "Timeout";

    fn parse(text: &str) -> Result<Self, String> {
        if text == "none" { Ok(Self::NONE) } else { Duration::parse(text).map(Self) }
    }

    fn write(&self) -> Value {
        if *self == Self::NONE { "none".into() } else { self.0.write() }
    }

    fn schema() -> Schema {
        json_schema!({"anyOf": [Duration::schema(), {"const": "none"}]})
    }
}

spelled_as_word!(Depth, Timeout);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnTimeout {
    /// The next command that needs it opens another.
    Close,
    /// The command keeps its place in the pipeline until it is answered.
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Connect {
    /// Before the load begins, and again as soon as one is lost.
    Eager,
    /// When a command finds none that is free.
    Lazy,
    /// Every request opens its own.
    PerRequest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WhenDown {
    /// They fail at once.
    Fail,
    /// They wait for up to `pool_timeout`. Those that were in flight are sent again.
    Queue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnReadonly {
    /// Close it, so that another is opened.
    Reconnect,
    /// Go on using it.
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refresh {
    Never,
    /// A MOVED redirect always triggers it too.
    When(Triggers),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Triggers {
    /// Whether to refresh when a connection is lost, refused or closed, and on CLUSTERDOWN.
    pub on_error: bool,
    /// The period of its timer, or `none`.
    pub every: Timeout,
}

impl Default for Triggers {
    fn default() -> Self {
        Self { on_error: true, every: Timeout(Duration::from_secs(1)) }
    }
}

impl Refresh {
    /// The period of its timer, if it has one.
    pub fn period(self) -> Option<Duration> {
        let Self::When(Triggers { every, .. }) = self else { return None };
        (every != Timeout::NONE).then_some(every.0)
    }
}

impl<'de> Deserialize<'de> for Refresh {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match WordOr::deserialize(deserializer)? {
            WordOr::Mapping(triggers) => Ok(Self::When(triggers)),
            WordOr::Word(word) if word == "never" => Ok(Self::Never),
            WordOr::Word(word) => Err(de::Error::custom(format!(
                "expected `never` or `{{on_error: true, every: 30s}}`, found {}",
                quote(&word)
            ))),
        }
    }
}

impl Serialize for Refresh {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Never => "never".serialize(serializer),
            Self::When(triggers) => triggers.serialize(serializer),
        }
    }
}

impl JsonSchema for Refresh {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Refresh".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"const": "never"}, generator.subschema_for::<Triggers>()]})
    }
}
