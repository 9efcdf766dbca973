//! Users' text, made fit to be shown.

use super::hide_passwords;

/// The nearest valid name, or all of them if none is near.
pub fn suggest(typed: &str, valid: &[impl AsRef<str>]) -> String {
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
pub fn quote(text: &str) -> String {
    format!("`{}`", printable(text))
}

/// Short, on one line, and without a password.
pub fn printable(text: &str) -> String {
    const LONGEST: usize = 80;
    let text = hide_passwords(text);
    let mut shown = String::new();
    for (index, letter) in text.chars().enumerate() {
        match letter {
            _ if index == LONGEST => return shown + "...",
            _ if acts(letter) => shown.extend(letter.escape_default()),
            _ => shown.push(letter),
        }
    }
    shown
}

/// Users' text with nothing in it that a terminal or an XML parser would act on.
pub fn plain(text: &str) -> String {
    text.replace(acts, "\u{fffd}")
}

/// Control characters, the marks that reorder the text after them, and what XML forbids.
pub fn acts(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// As [`plain`], for text of several lines.
pub fn plain_lines(text: impl ToString) -> String {
    text.to_string().split('\n').map(plain).collect::<Vec<_>>().join("\n")
}

/// `stem`, `stem-2`, `stem-3` and so on, for finding a name that is free.
pub fn numbered(stem: &str) -> impl Iterator<Item = String> {
    std::iter::once(stem.to_owned()).chain((2..).map(move |number| format!("{stem}-{number}")))
}

/// The end of a log, indented for a message.
pub fn last_lines(log: &str) -> String {
    const SHOWN: usize = 8;
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let shown = &lines[lines.len().saturating_sub(SHOWN)..];
    format!("  {}", if shown.is_empty() { "(empty)".to_owned() } else { shown.join("\n  ") })
}
