//! Keeping passwords out of all output.

use std::fmt;

use serde::Deserialize;

/// Text that `Debug` never shows, and that has no `Display` or `Serialize`.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

/// `text` without the password of a URL in it.
///
/// It does not parse the URL, because a malformed one holds a password just the same.
pub fn hide_passwords(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.to_owned() };
    let rest = match rest.rsplit_once('@') {
        Some((login, place)) => match login.split_once(':') {
            Some((user, _)) if !user.is_empty() => format!("{user}@{place}"),
            // As for redis-cli, a lone word before the `@` of a Redis URL is a password.
            None if scheme.ends_with("mysql") => format!("{login}@{place}"),
            _ => place.to_owned(),
        },
        None => rest.to_owned(),
    };
    let Some((place, query)) = rest.split_once('?') else { return format!("{scheme}://{rest}") };
    let kept: Vec<_> = query.split('&').filter(|pair| !pair.starts_with("pass")).collect();
    format!("{scheme}://{place}{}{}", if kept.is_empty() { "" } else { "?" }, kept.join("&"))
}
