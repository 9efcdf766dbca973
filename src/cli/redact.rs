//! The user's own words, without the passwords in them.

/// Hides the password and the query of any URL in `text`.
pub fn redact(text: &str) -> String {
    let Some((before, url)) = text.split_once("://") else { return text.into() };
    let (login, place) = match url.rsplit_once('@') {
        Some((login, place)) => {
            (login.split([':', '?']).next().filter(|user| !user.is_empty()), place)
        }
        None => (None, url),
    };
    let user = login.map(|user| format!("{user}@")).unwrap_or_default();
    format!("{before}://{user}{}", place.split('?').next().unwrap_or_default())
}

/// This command, as it would be typed to repeat the run in a new folder.
pub fn command_line() -> Vec<String> {
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut kept = vec!["hotshard".to_owned()];
    while let Some(word) = words.next() {
        match word.as_str() {
            "--out" => drop(words.next()),
            word if word.starts_with("--out=") => {}
            word => kept.push(redact(word)),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_form_of_url_keeps_its_password() {
        for (text, redacted) in [
            ("--url=redis://:hunter2@host:1/2", "--url=redis://host:1/2"),
            ("rediss://ann:hun@ter2@host", "rediss://ann@host"),
            ("redis+unix:///run/redis?pass=hunter2", "redis+unix:///run/redis"),
            ("origin.url=mysql://root:hunter2@db/shop", "origin.url=mysql://root@db/shop"),
            ("keys.zipf=1.2", "keys.zipf=1.2"),
        ] {
            assert_eq!(redact(text), redacted);
        }
    }
}
