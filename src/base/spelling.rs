//! How a value with a unit is read, written and described in the schema.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

/// A value that is written as one word, such as `250ms` or `90%`.
pub trait Word: Sized {
    /// Its name in the schema.
    const NAME: &str;
    /// The error says how to write it.
    fn parse(text: &str) -> Result<Self, String>;
    /// What `parse` reads back as the same value.
    fn write(&self) -> Value;
    fn schema() -> Schema;
}

impl<T: Word> Word for Option<T> {
    const NAME: &str = T::NAME;

    fn parse(text: &str) -> Result<Self, String> {
        T::parse(text).map(Some)
    }

    fn write(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::write)
    }

    fn schema() -> Schema {
        T::schema()
    }
}

/// For `#[serde(with)]` on a [`Word`] whose type belongs to another crate.
pub struct Spelled<T>(PhantomData<T>);

pub type Time = Spelled<Duration>;
pub type OptionalTime = Spelled<Option<Duration>>;
pub type Size = Spelled<ByteSize>;
pub type OptionalSize = Spelled<Option<ByteSize>>;

impl<T: Word> Spelled<T> {
    pub fn serialize<S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
        value.write().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        T::parse(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl<T: Word> JsonSchema for Spelled<T> {
    fn schema_name() -> Cow<'static, str> {
        T::NAME.into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        T::schema()
    }
}

/// Derives `FromStr`, `Serialize`, `Deserialize` and `JsonSchema` from [`Word`].
macro_rules! spelled_as_word {
    ($($word:ty),+) => {$(
        impl std::str::FromStr for $word {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                Word::parse(text)
            }
        }

        impl serde::Serialize for $word {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $crate::base::spelling::Spelled::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $word {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::base::spelling::Spelled::deserialize(deserializer)
            }
        }

        impl schemars::JsonSchema for $word {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                <Self as Word>::NAME.into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                <Self as Word>::schema()
            }
        }
    )+};
}
pub(crate) use spelled_as_word;

/// One word or a mapping. serde's `untagged` would lose the error of the form that was meant.
pub enum WordOr<M> {
    Word(String),
    Mapping(M),
}

impl<'de, M: Deserialize<'de>> Deserialize<'de> for WordOr<M> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<M>(PhantomData<M>);

        impl<'de, M: Deserialize<'de>> Visitor<'de> for Either<M> {
            type Value = WordOr<M>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("one value or a mapping")
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(WordOr::Word(text.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                M::deserialize(MapAccessDeserializer::new(map)).map(WordOr::Mapping)
            }
        }

        deserializer.deserialize_identifier(Either(PhantomData))
    }
}

/// One value, or `{min:, max:}`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range<T> {
    pub min: T,
    pub max: T,
}

impl<T: Copy> Range<T> {
    pub fn exactly(value: T) -> Self {
        Self { min: value, max: value }
    }
}

impl<'de, T: Word + Copy + PartialOrd> Deserialize<'de> for Range<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, bound = "T: Word")]
        struct Bounds<T> {
            #[serde(with = "Spelled::<T>")]
            min: T,
            #[serde(with = "Spelled::<T>")]
            max: T,
        }

        match WordOr::deserialize(deserializer)? {
            WordOr::Word(text) => Spelled::deserialize(text.into_deserializer()).map(Self::exactly),
            WordOr::Mapping(Bounds { min, max }) if min <= max => Ok(Self { min, max }),
            WordOr::Mapping(_) => Err(de::Error::custom("`min` is above `max`; swap them")),
        }
    }
}

impl<T: Word + PartialEq> Serialize for Range<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (min, max) = (self.min.write(), self.max.write());
        if min == max { min } else { json!({"min": min, "max": max}) }.serialize(serializer)
    }
}

impl<T: Word> JsonSchema for Range<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}Range", T::NAME).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<Spelled<T>>();
        json_schema!({"anyOf": [one, {
            "type": "object",
            "properties": {"min": one, "max": one},
            "required": ["min", "max"],
            "additionalProperties": false,
        }]})
    }
}
