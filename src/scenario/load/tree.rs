//! A scenario as plain data, each value with its location.

use serde_json::Value;

use crate::base::text::quote;

/// Where a value was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The value's index in the file. Its line is looked up only when an error needs it.
    File(usize),
    Flag(&'static str),
}

#[derive(Clone)]
pub struct YamlNode {
    pub location: Location,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Empty,
    /// A boolean, a number or text.
    Scalar(Value),
    List(Vec<YamlNode>),
    Mapping(Vec<(String, YamlNode)>),
}

impl YamlNode {
    pub fn scalar(location: Location, value: impl Into<Value>) -> Self {
        Self { location, content: Content::Scalar(value.into()) }
    }

    /// A scalar as it would be written.
    pub fn text(&self) -> Option<String> {
        match &self.content {
            Content::Scalar(Value::String(text)) => Some(text.clone()),
            Content::Scalar(other) => Some(other.to_string()),
            _ => None,
        }
    }

    /// What a message says was found.
    pub fn describe(&self) -> String {
        match &self.content {
            Content::Empty => "nothing".to_owned(),
            Content::Scalar(_) => quote(&self.text().unwrap_or_default()),
            Content::List(_) => "a list".to_owned(),
            Content::Mapping(_) => "a mapping".to_owned(),
        }
    }

    /// A mapping's entry by name, or a list's by index.
    pub fn get(&self, step: &str) -> Option<&Self> {
        match &self.content {
            Content::List(items) => items.get(step.parse::<usize>().ok()?),
            _ => self.entries().iter().find(|(name, _)| name == step).map(|(_, node)| node),
        }
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Self> {
        let Content::Mapping(entries) = &mut self.content else { return None };
        entries.iter_mut().find(|(own, _)| own == name).map(|(_, node)| node)
    }

    pub fn at(&self, dotted_path: &str) -> Option<&Self> {
        dotted_path.split('.').try_fold(self, Self::get)
    }

    /// Empty unless it is a mapping.
    pub fn entries(&self) -> &[(String, Self)] {
        match &self.content {
            Content::Mapping(entries) => entries,
            _ => &[],
        }
    }
}
