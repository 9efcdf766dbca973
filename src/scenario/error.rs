//! Errors that name the place and the fix.

use std::fmt::{self, Display};

use super::hide_passwords;

/// Why a scenario was refused: `file:line: path: what is wrong and how to mend it`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct Error {
    place: String,
    message: String,
}

impl Error {
    pub(super) fn new(place: impl Display, message: impl Display) -> Self {
        Self { place: hide_passwords(&place.to_string()), message: message.to_string() }
    }

    pub(super) fn during(mut self, context: impl Display) -> Self {
        self.message = format!("{} ({context})", self.message);
        self
    }
}

/// What is wrong with a setting, before it is known where that was written.
#[derive(Debug)]
pub struct Problem {
    /// Lists are entered by index.
    pub path: Vec<String>,
    pub message: String,
}

impl Problem {
    pub fn new(message: impl Display) -> Self {
        Self { path: Vec::new(), message: message.to_string() }
    }

    pub fn at(dotted_path: &str, message: impl Display) -> Self {
        Self { path: dotted_path.split('.').map(str::to_owned).collect(), ..Self::new(message) }
    }

    pub fn inside(mut self, step: impl Display) -> Self {
        self.path.insert(0, step.to_string());
        self
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

impl serde::de::Error for Problem {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }

    fn unknown_field(name: &str, valid: &'static [&'static str]) -> Self {
        Self::new(format_args!("unknown setting; {}", suggest(name, valid)))
    }

    fn unknown_variant(name: &str, valid: &'static [&'static str]) -> Self {
        Self::new(format_args!("{} is not a choice here; {}", quote(name), suggest(name, valid)))
    }

    fn missing_field(name: &'static str) -> Self {
        Self::new(format_args!("`{name}` is missing; add it"))
    }
}

/// The nearest valid name, or all of them if none is near.
pub(super) fn suggest(typed: &str, valid: &[impl AsRef<str>]) -> String {
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let likeness = |name: &str| {
        let edits = strsim::normalized_damerau_levenshtein(&typed, name);
        let overlaps = typed.len() >= 2 && name.starts_with(&typed)
            || typed.len().min(name.len()) >= 3 && (name.contains(&typed) || typed.contains(name));
        if overlaps { 0.6 + 0.4 * edits } else { edits }
    };
    let names = valid.iter().map(AsRef::as_ref);
    let nearest = names.clone().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        Some(name) if likeness(name) >= 0.6 => format!("did you mean `{name}`?"),
        Some(_) => format!("expected one of: {}", names.collect::<Vec<_>>().join(", ")),
        None => "there is none to choose from".to_owned(),
    }
}

/// The user's text, fit to be shown in a message.
pub(super) fn quote(text: &str) -> String {
    format!("`{}`", printable(text))
}

/// Short, on one line, and without a password.
pub(super) fn printable(text: &str) -> String {
    const LONGEST: usize = 80;
    let text = hide_passwords(text);
    let mut shown = String::new();
    for (index, letter) in text.chars().enumerate() {
        match letter {
            _ if index == LONGEST => return shown + "...",
            _ if letter.is_control() => shown.extend(letter.escape_default()),
            _ => shown.push(letter),
        }
    }
    shown
}
