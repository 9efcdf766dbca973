//! `--service`: the user's real service, in place of the modelled apps.

use url::Url;

use super::Error;
use crate::base::text::quote;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Service {
    /// hotshard starts its copies through the shell.
    Command(String),
    /// It is running already.
    Url(Url),
    /// `hotshard lab`: the user starts it, and sends the load.
    Elsewhere,
}

impl Service {
    /// `NAME=COMMAND` or `NAME=URL`.
    pub(super) fn parse(flag: &str) -> Result<(String, Self), Error> {
        let refuse = |message: &str| Error::new("--service", message);
        let is_name = |name: &str| !name.is_empty() && !name.contains([' ', '/', ',']);
        let (name, rest) = flag
        .split_once('=')
        .filter(|(name, rest)| is_name(name) && !rest.trim().is_empty())
        .ok_or_else(|| {
            refuse(
                "expected NAME=COMMAND or NAME=URL, with no space, slash or comma in NAME, as in \
                 `--service shop='python3 shop.py'`",
            )
        })?;
        let is_url =
            rest.split_once("://").is_some_and(|(it, _)| it.chars().all(char::is_alphabetic));
        let service = if is_url {
            Self::Url(url(rest).map_err(|why| refuse(&format!("{}: {why}", quote(name))))?)
        } else {
            Self::Command(rest.to_owned())
        };
        Ok((name.to_owned(), service))
    }
}

fn url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("not a URL ({error})"))?;
    if !["http", "https"].contains(&url.scheme()) {
        Err("a service's URL starts with http:// or https://".into())
    } else if !url.username().is_empty() || url.password().is_some() {
        Err("give the login with `--header 'Authorization: ...'`, not in the URL".into())
    } else if url.query().or(url.fragment()).is_some() {
        Err("the URL ends before any `?` or `#`; a query goes in `keys.http`".into())
    } else {
        Ok(url)
    }
}
