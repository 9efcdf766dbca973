//! The shape of a group's keys.

use std::fmt;

use schemars::{Schema, json_schema};
use serde_json::Value;

use super::limits;
use crate::base::spelling::{Word, spelled_as_word};
use crate::base::units::LONGEST_KEY;

spelled_as_word!(Pattern);

/// The text around `$id`. With no `$id`, `tail` is `None` and `head` is the one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub head: String,
    pub tail: Option<String>,
}

impl Pattern {
    /// `head`, then `$id`.
    pub(super) fn after(head: &str) -> Self {
        Self { head: head.to_owned(), tail: Some(String::new()) }
    }

    /// The text in place of `$id` if `name` fits; empty for a pattern with none.
    pub fn id_in<'a>(&self, name: &'a [u8]) -> Option<&'a [u8]> {
        let rest = name.strip_prefix(self.head.as_bytes())?;
        match &self.tail {
            Some(tail) => rest.strip_suffix(tail.as_bytes()).filter(|id| !id.is_empty()),
            None => rest.is_empty().then_some(rest),
        }
    }

    /// The number from 1 that `name` has in place of `$id`. The one key of a pattern with none is 1.
    pub fn number_in(&self, name: &[u8]) -> Option<u64> {
        match self.id_in(name)? {
            [] => Some(1),
            id @ [b'1'..=b'9', ..] => str::from_utf8(id).ok()?.parse().ok(),
            _ => None,
        }
    }

    pub(super) fn with_id(&self, id: &[u8]) -> Vec<u8> {
        match &self.tail {
            Some(tail) => [self.head.as_bytes(), id, tail.as_bytes()].concat(),
            None => self.head.clone().into_bytes(),
        }
    }

    /// Whether `name` is the one key, or has a number from 1 in place of `$id`.
    pub(super) fn numbers(&self, name: &[u8]) -> bool {
        let is_number = |id: &[u8]| id.iter().all(u8::is_ascii_digit) && !id.starts_with(b"0");
        self.id_in(name).is_some_and(is_number)
    }

    /// A key that both patterns spell with numbers for ids, if `self` has the shorter head.
    pub(super) fn clash_with(&self, other: &Self) -> Option<Vec<u8>> {
        let (own_tail, other_tail) = (self.tail.as_deref(), other.tail.as_deref());
        let lead = other.head.strip_prefix(&self.head)?;
        let trail = other_tail.zip(own_tail).and_then(|(other, own)| other.strip_suffix(own));
        // Our id must either end within the other's longer head, or span its id too.
        let within = (1..=lead.len()).map(|end| lead.as_bytes()[..end].to_vec());
        let spanning = format!("{lead}1{}", trail.unwrap_or_default()).into_bytes();
        let mut names = within.chain([spanning]).map(|id| self.with_id(&id));
        names.find(|name| self.numbers(name) && other.numbers(name))
    }

    /// A name for a group that was given none: `user` for `user:$id`.
    pub fn stem(&self) -> String {
        let parts = [self.head.as_str(), self.tail.as_deref().unwrap_or_default()];
        let words = parts.map(|part| part.trim_matches(|c: char| !c.is_alphanumeric()));
        let stem = words.join(":").replace(char::is_control, "");
        match stem.trim_matches(':') {
            "" => "keys".to_owned(),
            stem => stem.chars().take(limits::NAME_LENGTH).collect(),
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.head)?;
        self.tail.as_ref().map_or(Ok(()), |tail| write!(f, "$id{tail}"))
    }
}

impl Word for Pattern {
    const NAME: &str = "Pattern";

    fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() || text.len() > LONGEST_KEY {
            return Err(format!("a pattern has 1 to {LONGEST_KEY} bytes"));
        }
        match text.split_once("$id") {
            Some((_, tail)) if tail.contains("$id") => Err("use `$id` only once".to_owned()),
            Some((head, tail)) => Ok(Self { head: head.to_owned(), tail: Some(tail.to_owned()) }),
            None => Ok(Self { head: text.to_owned(), tail: None }),
        }
    }

    fn write(&self) -> Value {
        self.to_string().into()
    }

    fn schema() -> Schema {
        json_schema!({"type": "string", "minLength": 1, "maxLength": LONGEST_KEY})
    }
}
