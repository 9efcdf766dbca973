//! Sorts keys into families by the words at their two ends: `user:$id:cart`.

use std::collections::BTreeMap;

use super::census::{Key, NAME_LENGTH};
use crate::scenario::Pattern;

const SEPARATORS: &[u8] = b":/._-|#=@{}";
/// A word needs this share of all requests to make a family of its own.
const LEAST_SHARE: f64 = 0.01;

pub struct Family<'a> {
    pub pattern: Pattern,
    pub keys: Vec<&'a Key>,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Head,
    Tail,
}

/// Every key is in exactly one family.
pub fn families<'a>(keys: Vec<&'a Key>) -> Vec<Family<'a>> {
    let mut finder = Finder { least: (LEAST_SHARE * traffic(&keys)).max(3.0), found: Vec::new() };
    finder.divide(keys, End::Head, String::new(), String::new());
    finder.found
}

fn traffic(keys: &[&Key]) -> f64 {
    keys.iter().map(|key| key.traffic()).sum()
}

pub fn distinct(keys: &[&Key]) -> f64 {
    keys.iter().map(|key| key.weight).sum()
}

/// The key's name, if it is whole and can be written in a scenario.
pub fn spelling(key: &Key) -> Option<&str> {
    let name = &key.counts.name;
    as_text(name).filter(|_| (1..NAME_LENGTH).contains(&name.len()))
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    let is_unprintable =
        |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
    str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains(is_unprintable) && !text.contains("$id"))
}

struct Finder<'a> {
    least: f64,
    found: Vec<Family<'a>>,
}

impl<'a> Finder<'a> {
    /// `keys` all start with `head` and end with `tail`; looks at their next word from `end`.
    fn divide(&mut self, keys: Vec<&'a Key>, end: End, head: String, tail: String) {
        if let [only] = keys[..]
            && let Some(name) = spelling(only).filter(|_| only.weight == 1.0)
        {
            let pattern = Pattern { head: name.to_owned(), tail: None };
            return self.found.push(Family { pattern, keys });
        }
        let mut by_word: BTreeMap<Option<&str>, Vec<&Key>> = BTreeMap::new();
        for &key in &keys {
            let name = &key.counts.name;
            let middle = &name[head.len()..name.len() - tail.len()];
            let word = match end {
                End::Head => first_word(middle),
                End::Tail => last_word(middle).filter(|_| name.len() < NAME_LENGTH),
            };
            by_word.entry(word.and_then(as_text)).or_default().push(key);
        }
        let words = by_word.len();
        let all_keys = distinct(&keys);
        let mut rest = Vec::new();
        for (word, sharers) in by_word {
            let share_of_keys = distinct(&sharers) / all_keys;
            let is_fixed = |word: &&str| {
                if word.contains(|c: char| c.is_ascii_digit()) {
                    // A version or a tenant, unlike an id, has few values and many keys under each.
                    share_of_keys > 0.9 || words <= 8 && distinct(&sharers) >= 50.0
                } else if end == End::Tail {
                    share_of_keys >= 0.05 && sharers.len() > 1
                } else {
                    head.is_empty() || words <= 16 || share_of_keys >= 0.01
                }
            };
            match word.filter(is_fixed).filter(|_| traffic(&sharers) >= self.least) {
                Some(word) if end == End::Head => {
                    self.divide(sharers, end, format!("{head}{word}"), tail.clone());
                }
                Some(word) => self.divide(sharers, end, head.clone(), format!("{word}{tail}")),
                None => rest.extend(sharers),
            }
        }
        match end {
            _ if rest.is_empty() => {}
            End::Head => self.divide(rest, End::Tail, head, tail),
            End::Tail => {
                let head = head.clone() + stem(&rest, head.len());
                self.found.push(Family { pattern: Pattern { head, tail: Some(tail) }, keys: rest });
            }
        }
    }
}

/// Up to and with the first separator, if something follows that.
fn first_word(text: &[u8]) -> Option<&[u8]> {
    let end = text.iter().position(|byte| SEPARATORS.contains(byte))? + 1;
    (end < text.len()).then(|| &text[..end])
}

/// From the last separator on, if something comes before that.
fn last_word(text: &[u8]) -> Option<&[u8]> {
    let start = text.iter().rposition(|byte| SEPARATORS.contains(byte))?;
    (start > 0).then(|| &text[start..])
}

/// The letters between `start` and a number, if all keys have the same: `user` of `user17`.
fn stem<'a>(keys: &[&'a Key], start: usize) -> &'a str {
    let letters = |key: &&'a Key| {
        let rest = &key.counts.name[start..];
        let end =
            rest.iter().position(|byte| byte.is_ascii_digit() || SEPARATORS.contains(byte))?;
        as_text(&rest[..end]).filter(|_| rest[end].is_ascii_digit())
    };
    let first = keys.first().and_then(letters);
    first.filter(|_| keys.iter().all(|key| letters(key) == first)).unwrap_or_default()
}
