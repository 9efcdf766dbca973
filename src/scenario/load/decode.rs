//! A tree to typed settings: serde's `Deserializer`, with the errors and the leniency of a scenario.
//!
//! The type asked for decides how a scalar is read, so `1_000` is a number where a number is wanted
//! and `2024` is text where a name is.

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

use super::tree::{Content, YamlNode};
use crate::base::text::quote;
use crate::base::units::parse_number;
use crate::scenario::error::Problem;

pub fn parse_switch(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        _ => Err(format!("expected `true` or `false`, found {}", quote(text))),
    }
}

pub fn parse_whole(text: &str) -> Result<u64, String> {
    let exact = text.trim().replace('_', "").parse().ok();
    match (exact, parse_number(text)) {
        (Some(exact), _) => Ok(exact),
        (_, Some(number)) if number >= u64::MAX as f64 => Err(too_large(text)),
        (_, Some(number)) if number >= 0.0 && number.fract() == 0.0 => Ok(number as u64),
        _ => Err(format!("expected a whole number such as `1000` or `1k`, found {}", quote(text))),
    }
}

fn too_large(text: &str) -> String {
    format!("{} is far over the limit", quote(text))
}

impl YamlNode {
    fn unexpected(&self, expected: &str) -> Problem {
        Problem::new(match self.content {
            Content::Empty => "it has no value; give it one, or remove it".to_owned(),
            _ => format!("expected {expected}, found {}", self.describe()),
        })
    }

    fn word(&self, expected: &str) -> Result<String, Problem> {
        self.text().ok_or_else(|| self.unexpected(expected))
    }

    fn whole<T: TryFrom<u64>>(&self) -> Result<T, Problem> {
        let text = self.word("a whole number")?;
        let number = parse_whole(&text).map_err(Problem::new)?;
        number.try_into().map_err(|_| Problem::new(too_large(&text)))
    }
}

/// Passes the entries to `visit`, and reports a problem at the one that it was reading.
fn read_entries<'a, T>(
    entries: &'a [(String, YamlNode)],
    visit: impl FnOnce(&mut Entries<'a>) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let mut access = Entries { rest: entries.iter(), current: None };
    visit(&mut access).map_err(|problem| match access.current {
        Some((name, _)) => problem.inside(name),
        None => problem,
    })
}

impl<'de> Deserializer<'de> for &YamlNode {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match &self.content {
            Content::Empty => visitor.visit_unit(),
            Content::Scalar(value) => value.clone().deserialize_any(visitor).map_err(Problem::new),
            Content::List(_) => self.deserialize_seq(visitor),
            Content::Mapping(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_bool(parse_switch(&self.word("`true` or `false`")?).map_err(Problem::new)?)
    }

    fn deserialize_u16<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_u16(self.whole()?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_u32(self.whole()?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_u64(self.whole()?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let number = self.text().and_then(|text| parse_number(&text));
        visitor.visit_f64(number.ok_or_else(|| self.unexpected("a number such as `1.5` or `20k`"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_string(self.word("a single value")?)
    }

    /// What `WordOr` asks for: any scalar as text, or a mapping.
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.content {
            Content::Mapping(_) => self.deserialize_map(visitor),
            _ => visitor.visit_string(self.word("a single value or a mapping")?),
        }
    }

    /// A name with no value still counts: `origin:` alone is an origin with its defaults.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match &self.content {
            Content::List(items) => visitor.visit_seq(Items(items.iter().enumerate())),
            _ => Err(self.unexpected("a list such as `[a, b]`")),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_struct("", &["name"], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match self.content {
            Content::Empty | Content::Mapping(_) => {
                read_entries(self.entries(), |entries| visitor.visit_map(entries))
            }
            _ => Err(self.unexpected(&format!("a mapping such as `{{{}: ...}}`", names[0]))),
        }
    }

    /// A choice is a word, or a mapping from that word to its settings.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match (self.text(), self.entries()) {
            (Some(word), _) => {
                let bare = [(word, YamlNode { location: self.location, content: Content::Empty })];
                let entries = Entries { rest: bare.iter(), current: None };
                visitor.visit_enum(MapAccessDeserializer::new(entries))
            }
            (_, one @ [_]) => {
                read_entries(one, |entries| visitor.visit_enum(MapAccessDeserializer::new(entries)))
            }
            _ => Err(self.unexpected(&format!("one of: {}", choices.join(", ")))),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.content {
            Content::Empty => visitor.visit_unit(),
            _ => Err(Problem::new("it takes no settings; write its name alone")),
        }
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 f32 char str bytes byte_buf unit_struct tuple tuple_struct ignored_any
    }
}

struct Items<'a>(std::iter::Enumerate<std::slice::Iter<'a, YamlNode>>);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Problem;

    fn next_element_seed<T>(&mut self, seed: T) -> Result<Option<T::Value>, Problem>
    where
        T: DeserializeSeed<'de>,
    {
        let read = |(index, item)| seed.deserialize(item).map_err(|p: Problem| p.inside(index));
        self.0.next().map(read).transpose()
    }
}

struct Entries<'a> {
    rest: std::slice::Iter<'a, (String, YamlNode)>,
    current: Option<&'a (String, YamlNode)>,
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Problem;

    fn next_key_seed<K>(&mut self, seed: K) -> Result<Option<K::Value>, Problem>
    where
        K: DeserializeSeed<'de>,
    {
        self.current = self.rest.next();
        self.current.map(|(name, _)| seed.deserialize(StrDeserializer::new(name))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Problem> {
        let (_, value) = self.current.expect("serde asks for a key before its value");
        seed.deserialize(value)
    }
}
