//! Keeping passwords out of all output.

use std::fmt;

use serde::Deserialize;
use url::form_urlencoded;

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
    // A URL's parser skips these wherever they stand.
    let url = text.replace(['\t', '\r', '\n'], "");
    if !url.contains(":/") {
        return text.to_owned();
    }
    let url = without_password_parameters(&url);
    let Some((scheme, rest)) = url.split_once("://") else { return url };
    let Some((login, place)) = rest.rsplit_once('@') else { return url };
    // As for redis-cli, a lone word before the `@` is a password, so a user keeps its colon.
    let user = match login.split_once(':') {
        Some((user, _)) if !user.is_empty() => format!("{user}:@"),
        None if scheme.ends_with("mysql") => format!("{login}@"),
        _ => String::new(),
    };
    format!("{scheme}://{user}{place}")
}

fn without_password_parameters(url: &str) -> String {
    let Some((place, query)) = url.split_once('?') else { return url.to_owned() };
    let is_password = |pair: &&str| {
        form_urlencoded::parse(pair.as_bytes())
            .any(|(name, _)| name.to_lowercase().contains("pass"))
    };
    let kept: Vec<_> = query.split('&').filter(|pair| !is_password(pair)).collect();
    format!("{place}{}{}", if kept.is_empty() { "" } else { "?" }, kept.join("&"))
}
