//! What a scan found, as `--json` prints it.

use serde::{Deserialize, Serialize};

use super::Method;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// How the hot keys were found; null if they were not looked for, or could not be.
    pub method: Option<Method>,
    pub nodes: Vec<String>,
    /// Hottest first.
    pub hot: Vec<HotKey>,
    /// Biggest first.
    pub big: Vec<BigKey>,
    pub keys_scanned: u64,
    /// What the scan cost the nodes.
    pub commands: u64,
    pub bytes_read: u64,
    pub took_s: f64,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HotKey {
    /// Escaped.
    pub key: String,
    pub node: String,
    /// Over all nodes: of the time spent on commands with `server`, of the accesses otherwise.
    pub share: f64,
    /// With `server`: of the bytes in and out.
    pub share_of_bytes: Option<f64>,
    /// With `lfu`.
    pub lfu_counter: Option<u64>,
    /// With `monitor`.
    pub per_second: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BigKey {
    /// Escaped.
    pub key: String,
    pub node: String,
    /// Of the memory of all keys.
    pub share: f64,
    pub r#type: String,
    pub bytes: u64,
}

/// A key's name as text that cannot act on a terminal, and that no other name has.
pub fn escape(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter {
                '"' | '\'' => text.push(letter),
                _ if letter.is_ascii() => {
                    text.extend((letter as u8).escape_ascii().map(char::from))
                }
                _ => text.extend(letter.escape_debug()),
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

pub(super) fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).min(1.0) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_broken_bytes_are_escaped_and_text_is_kept() {
        assert_eq!(escape("商品:\"1\" it's".as_bytes()), "商品:\"1\" it's");
        assert_eq!(escape(b"a\x1b[2J\r\n\0\xff\\x00"), r"a\x1b[2J\r\n\x00\xff\\x00");
        assert_eq!(escape("\u{9b}\u{202e}".as_bytes()), r"\u{9b}\u{202e}");
    }
}
