//! `keys.http` and `keys.value`: how a real service is asked for a key, and what it finds in Redis.

use std::borrow::Cow;

use hyper::Method;
use hyper::http::uri::PathAndQuery;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::base::spelling::{Word, WordOr, spelled_as_word};
use crate::base::text::quote;

spelled_as_word!(Route, Template);

const METHODS: [Method; 6] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

#[derive(Clone, Debug, Serialize)]
pub struct Http {
    pub read: Option<Route>,
    pub write: Option<Route>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Routes {
    /// The request that reads a key.
    read: Option<Route>,
    /// The request that writes one. Without it, hotshard writes to Redis itself.
    write: Option<Route>,
}

impl<'de> Deserialize<'de> for Http {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match WordOr::deserialize(deserializer)? {
            WordOr::Mapping(Routes { read, write }) => Ok(Self { read, write }),
            WordOr::Word(text) => {
                Ok(Self { read: Some(text.parse().map_err(de::Error::custom)?), write: None })
            }
        }
    }
}

impl JsonSchema for Http {
    fn schema_name() -> Cow<'static, str> {
        "Http".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let forms = [generator.subschema_for::<Route>(), generator.subschema_for::<Routes>()];
        json_schema!({"anyOf": forms})
    }
}

/// `/product/$id`, or `PUT /product/$id`.
#[derive(Clone, Debug)]
pub struct Route {
    /// By default a read is a GET, and a write a POST.
    pub method: Option<Method>,
    pub path: Template,
}

impl Word for Route {
    const NAME: &str = "Route";

    fn parse(text: &str) -> Result<Self, String> {
        let (method, path) = match text.trim().split_once(' ').filter(|_| !text.starts_with('/')) {
            Some((word, path)) => {
                let method = METHODS.into_iter().find(|it| word.eq_ignore_ascii_case(it.as_str()));
                let names = METHODS.map(|method| method.to_string()).join(", ");
                let unknown = || format!("{} is not one of {names}", quote(word));
                (Some(method.ok_or_else(unknown)?), path.trim())
            }
            None => (None, text.trim()),
        };
        let is_valid = path.starts_with('/') && path.is_ascii() && !path.contains('#');
        if !is_valid || path.parse::<PathAndQuery>().is_err() || path.contains("$version") {
            return Err(format!(
                "expected a path such as `/product/$id` or `PUT /product/$id`, with no host, and \
                 with spaces and other special characters percent-encoded; found {}",
                quote(text)
            ));
        }
        Ok(Self { method, path: Template::parse(path)? })
    }

    fn write(&self) -> Value {
        let method = self.method.as_ref().map(|method| format!("{method} "));
        (method.unwrap_or_default() + &self.path.text).into()
    }

    fn schema() -> Schema {
        json_schema!({"type": "string", "pattern": "^([A-Za-z]+ +)?/"})
    }
}

/// Text in which `$id` and `$version` stand for those of a key.
#[derive(Clone, Debug)]
pub struct Template {
    text: String,
    /// Each blank, with the text before it.
    blanks: Vec<(String, Blank)>,
    end: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Blank {
    Id,
    Version,
}

impl Template {
    /// The bytes that stand in place of `$version`.
    pub const VERSION_SIZE: usize = 16;

    pub fn fill(&self, id: &[u8], version: &[u8], out: &mut Vec<u8>) {
        for (before, blank) in &self.blanks {
            out.extend_from_slice(before.as_bytes());
            out.extend_from_slice(if *blank == Blank::Id { id } else { version });
        }
        out.extend_from_slice(self.end.as_bytes());
    }

    pub(super) fn has_id(&self) -> bool {
        self.blanks.iter().any(|&(_, blank)| blank == Blank::Id)
    }

    /// Its length as a value, for a typical one of `count` ids.
    pub fn size(&self, count: u64) -> u64 {
        let mut value = Vec::new();
        self.fill(count.to_string().as_bytes(), &[0; Self::VERSION_SIZE], &mut value);
        value.len() as u64
    }
}

impl Word for Template {
    const NAME: &str = "Template";

    fn parse(text: &str) -> Result<Self, String> {
        let mut blanks = Vec::new();
        let mut pieces = text.split('$');
        let mut before = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let mut known = [("id", Blank::Id), ("version", Blank::Version)].into_iter();
            match known.find_map(|(name, blank)| Some((blank, piece.strip_prefix(name)?))) {
                Some((blank, rest)) => {
                    blanks.push((std::mem::replace(&mut before, rest.to_owned()), blank))
                }
                None => before.extend(["$", piece]),
            }
        }
        if text.is_empty() {
            return Err("it is empty; write the value, or remove it".into());
        }
        Ok(Self { text: text.to_owned(), blanks, end: before })
    }

    fn write(&self) -> Value {
        self.text.clone().into()
    }

    fn schema() -> Schema {
        json_schema!({"type": "string", "minLength": 1})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_fills_its_blanks_and_keeps_other_dollars() {
        let mut out = Vec::new();
        let template: Template = r#"{"id": $id, "$": "$5 $version$id$"}"#.parse().unwrap();
        template.fill(b"7", b"V", &mut out);
        assert_eq!(out, br#"{"id": 7, "$": "$5 V7$"}"#);
    }

    #[test]
    fn a_route_is_a_path_on_the_service_and_nothing_else() {
        for (text, written) in [("/p/$id?a=1", "/p/$id?a=1"), ("put  /p", "PUT /p")] {
            assert_eq!(text.parse::<Route>().unwrap().write(), written);
        }
        for text in ["p/$id", "http://other/p", "CONNECT /p", "/a b", "/a\r\nHost: x", "/é", "/a#b"]
        {
            assert!(text.parse::<Route>().is_err(), "{text}");
        }
    }
}
