//! Errors that name the location and the fix.

use std::fmt::Display;

use crate::base::hide_passwords;
use crate::base::text::{quote, suggest};

/// Why a scenario was refused: `file:line: path: what is wrong and how to fix it`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {message}")]
pub struct Error {
    location: String,
    message: String,
}

impl Error {
    pub(super) fn new(location: impl Display, message: impl Display) -> Self {
        Self { location: hide_passwords(&location.to_string()), message: message.to_string() }
    }

    pub(super) fn during(mut self, context: impl Display) -> Self {
        self.message = format!("{} ({context})", self.message);
        self
    }
}

/// What is wrong with a setting, before it is known where that was written.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// Lists are entered by index.
    pub path: Vec<String>,
    pub message: String,
    pub is_unknown_setting: bool,
}

impl Problem {
    pub fn new(message: impl Display) -> Self {
        Self { path: Vec::new(), message: message.to_string(), is_unknown_setting: false }
    }

    pub fn at(dotted_path: &str, message: impl Display) -> Self {
        Self { path: dotted_path.split('.').map(str::to_owned).collect(), ..Self::new(message) }
    }

    pub fn inside(mut self, step: impl Display) -> Self {
        self.path.insert(0, step.to_string());
        self
    }
}

impl serde::de::Error for Problem {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }

    fn unknown_field(name: &str, valid: &'static [&'static str]) -> Self {
        let message = format!("unknown setting; {}", suggest(name, valid));
        Self { is_unknown_setting: true, ..Self::new(message) }
    }

    fn unknown_variant(name: &str, valid: &'static [&'static str]) -> Self {
        Self::new(format_args!("{} is not a choice here; {}", quote(name), suggest(name, valid)))
    }

    fn missing_field(name: &'static str) -> Self {
        Self::new(format_args!("`{name}` is missing; add it"))
    }
}
