//! YAML text to a tree, within the limits.

use std::collections::HashSet;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

use super::tree::{Content, Location, YamlNode};
use crate::base::text::quote;
use crate::scenario::limits;

/// Text that is not YAML, or is over a limit.
pub struct Malformed {
    pub line: Option<usize>,
    pub message: String,
}

/// Every value gets `flag` as its location, or else its position in the text.
pub fn parse(text: &str, flag: Option<&'static str>) -> Result<YamlNode, Malformed> {
    if text.len() as u64 > limits::FILE_SIZE.as_u64() {
        let message = format!("the text is over the limit of {}", limits::FILE_SIZE);
        return Err(Malformed { line: None, message });
    }
    if let Some(line) = line_with_runaway_brackets(text) {
        return Err(Malformed { line: Some(line), message: too_deep() });
    }
    let mut reader = Reader { flag, ..Reader::default() };
    reader.read(text).map_err(|error| Malformed {
        line: error.location().map(|location| location.line()),
        message: reader.refusal.take().unwrap_or_else(|| explain(text, &error)),
    })
}

/// The line of a [`Location::File`]. The parser tells positions only in errors, so this provokes one.
pub fn line_of(text: &str, position: usize) -> Option<usize> {
    let error = Reader { stop_at: Some(position), ..Reader::default() }.read(text).err()?;
    Some(error.location()?.line())
}

fn too_deep() -> String {
    format!("the nesting is over the limit of {} levels", limits::NESTING)
}

/// The parser's time grows with the square of the open brackets, before it hands over any value.
fn line_with_runaway_brackets(text: &str) -> Option<usize> {
    // Brackets in comments and quotes count too, hence the margin.
    const OPEN: usize = 16 * limits::NESTING;
    let mut open = 0_usize;
    let runs_away = |line: &str| {
        line.bytes().any(|byte| {
            match byte {
                b'[' | b'{' => open += 1,
                b']' | b'}' => open = open.saturating_sub(1),
                _ => {}
            }
            open > OPEN
        })
    };
    text.lines().position(runs_away).map(|index| index + 1)
}

fn explain(text: &str, error: &serde_yaml::Error) -> String {
    let said = error.to_string();
    let line = error.location().and_then(|at| text.lines().nth(at.line().saturating_sub(1)));
    let line = line.unwrap_or_default();
    if said.contains("more than one document") {
        "a file holds one scenario; remove the `---` and all after it".to_owned()
    } else if said.contains("repetition limit") {
        "its aliases expand to more values than the limit".to_owned()
    } else if line.starts_with("```") {
        "this is a Markdown fence; remove it and the one at the end".to_owned()
    } else if let Some(hint) = lookalike(text) {
        format!("not valid YAML: {said}; {hint}")
    } else if line.trim_start_matches(' ').starts_with('\t') {
        "YAML cannot be indented with tabs; use spaces".to_owned()
    } else if line.contains(": {") && line.contains("$id") {
        format!("not valid YAML: {said}; put a pattern with braces in quotes")
    } else {
        format!("not valid YAML: {said}")
    }
}

/// A character that passes for YAML's colon or space, outside a comment.
fn lookalike(text: &str) -> Option<String> {
    text.lines().enumerate().find_map(|(index, line)| {
        let (name, value) = line.split('#').next()?.split_once([':', '：'])?;
        let what = if line[name.len()..].starts_with('：') {
            "a full-width colon; type `: `"
        } else if name.contains(['\u{a0}', '\u{3000}']) || value.starts_with(['\u{a0}', '\u{3000}'])
        {
            "a no-break or wide space; type a plain one"
        } else {
            return None;
        };
        Some(format!("line {} has {what}", index + 1))
    })
}

#[derive(Default)]
struct Reader {
    flag: Option<&'static str>,
    stop_at: Option<usize>,
    values: usize,
    bytes: u64,
    depth: usize,
    /// Our own message, before the parser wraps it in its own.
    refusal: Option<String>,
}

impl Reader {
    fn read(&mut self, text: &str) -> Result<YamlNode, serde_yaml::Error> {
        Next { reader: self, taken: None }.deserialize(serde_yaml::Deserializer::from_str(text))
    }

    fn refuse<E: de::Error>(&mut self, message: String) -> E {
        E::custom(self.refusal.insert(message))
    }

    /// Counts one more value.
    fn location<E: de::Error>(&mut self) -> Result<Location, E> {
        self.values += 1;
        if self.stop_at == Some(self.values) {
            return Err(E::custom("found"));
        }
        if self.depth > limits::NESTING {
            return Err(self.refuse(too_deep()));
        }
        if self.values > limits::VALUES || self.bytes > limits::EXPANDED_SIZE.as_u64() {
            return Err(self.refuse(format!(
                "with its aliases expanded, the file is over the limit of {} values or {} of text",
                limits::VALUES,
                limits::EXPANDED_SIZE
            )));
        }
        Ok(self.flag.map_or(Location::File(self.values), Location::Flag))
    }
}

/// Reads the next value.
struct Next<'a> {
    reader: &'a mut Reader,
    /// If it is a mapping's key: the keys before it.
    taken: Option<&'a mut HashSet<String>>,
}

impl Next<'_> {
    fn value(&mut self) -> Next<'_> {
        Next { reader: self.reader, taken: None }
    }

    fn scalar<E: de::Error>(self, value: impl Into<Value>) -> Result<YamlNode, E> {
        let node = YamlNode::scalar(self.reader.location()?, value);
        let text = node.text().unwrap_or_default();
        self.reader.bytes += text.len() as u64;
        if self.taken.is_some_and(|taken| !taken.insert(text.clone())) {
            return Err(self.reader.refuse(format!("{} is given twice; keep one", quote(&text))));
        }
        Ok(node)
    }
}

impl<'de> DeserializeSeed<'de> for Next<'_> {
    type Value = YamlNode;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<YamlNode, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Next<'_> {
    type Value = YamlNode;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<YamlNode, E> {
        self.scalar(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<YamlNode, E> {
        self.scalar(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<YamlNode, E> {
        self.scalar(value)
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<YamlNode, E> {
        self.scalar(value.to_string())
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<YamlNode, E> {
        self.scalar(value.to_string())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<YamlNode, E> {
        self.scalar(Number::from_f64(value).map_or_else(|| value.to_string().into(), Value::Number))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<YamlNode, E> {
        self.scalar(value)
    }

    fn visit_unit<E: de::Error>(self) -> Result<YamlNode, E> {
        Ok(YamlNode { location: self.reader.location()?, content: Content::Empty })
    }

    fn visit_none<E: de::Error>(self) -> Result<YamlNode, E> {
        self.visit_unit()
    }

    fn visit_enum<A: EnumAccess<'de>>(self, _: A) -> Result<YamlNode, A::Error> {
        Err(self.reader.refuse("a scenario has no `!tags`; put the text in quotes".to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<YamlNode, A::Error> {
        let location = self.reader.location()?;
        self.reader.depth += 1;
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self.value())? {
            items.push(item);
        }
        self.reader.depth -= 1;
        Ok(YamlNode { location, content: Content::List(items) })
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<YamlNode, A::Error> {
        let location = self.reader.location()?;
        self.reader.depth += 1;
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        let mut taken = HashSet::new();
        while let Some(key) =
            map.next_key_seed(Next { reader: self.reader, taken: Some(&mut taken) })?
        {
            let Some(name) = key.text() else {
                let message = format!("expected the name of a setting, found {}", key.describe());
                return Err(self.reader.refuse(message));
            };
            let YamlNode { content, .. } = map.next_value_seed(self.value())?;
            match content {
                Content::List(sources) if name == "<<" => merged = sources,
                content if name == "<<" => merged = vec![YamlNode { location, content }],
                // A setting is where its name is, even if its value starts on the next line.
                content => entries.push((name, YamlNode { location: key.location, content })),
            }
        }
        for source in merged {
            let Content::Mapping(inherited) = source.content else {
                return Err(self
                    .reader
                    .refuse("`<<` takes a mapping or a list of them".to_owned()));
            };
            entries.extend(inherited.into_iter().filter(|(name, _)| taken.insert(name.clone())));
        }
        self.reader.depth -= 1;
        Ok(YamlNode { location, content: Content::Mapping(entries) })
    }
}
