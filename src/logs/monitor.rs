//! One line of MONITOR's output: `[+]seconds.micros [db source] "command" "argument"...`.

use std::ops::Range;
use std::time::Duration;

use memchr::memchr2;

use super::commands::{Keys, shape_of};

/// Parses lines one after another, and allocates only while its buffers grow.
#[derive(Debug, Default)]
pub struct MonitorParser {
    /// The line's words, unescaped, end to end.
    text: Vec<u8>,
    words: Vec<Range<usize>>,
    /// Which of `words` are keys.
    keys: Vec<usize>,
}

/// A command that a server ran.
#[derive(Clone, Copy, Debug)]
pub struct MonitorLine<'a> {
    /// Since the Unix epoch.
    pub time: Duration,
    pub database: u32,
    /// `ip:port`, `[ipv6]:port`, `unix:path` or `lua`.
    pub source: &'a [u8],
    /// In capitals.
    pub command: &'a [u8],
    /// Whether the command may change its keys.
    pub writes: bool,
    parsed: &'a MonitorParser,
}

impl<'a> MonitorLine<'a> {
    /// The keys that it names; none for a command that has none or is unknown.
    pub fn keys(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let parsed = self.parsed;
        parsed.keys.iter().map(|&index| parsed.word(index))
    }

    /// Whether a script made the call. The script's own line has already named the key.
    pub fn is_from_script(&self) -> bool {
        self.source == b"lua"
    }
}

impl MonitorParser {
    /// `None` unless `line` is one whole line of MONITOR, with or without its `+` and line end.
    pub fn parse<'a>(&'a mut self, line: &'a [u8]) -> Option<MonitorLine<'a>> {
        let line = line.strip_prefix(b"+").unwrap_or(line).trim_ascii_end();
        let (seconds, rest) = number(line)?;
        let fraction = rest.strip_prefix(b".")?;
        let (micros, rest) =
            number(fraction).filter(|(_, rest)| fraction.len() - rest.len() == 6)?;
        let (database, rest) = number(rest.strip_prefix(b" [")?)?;
        let rest = rest.strip_prefix(b" ")?;
        let end = memchr::memchr_iter(b']', rest).find(|&at| rest[at..].starts_with(b"] \""))?;
        self.split(&rest[end + 1..])?;

        self.text[self.words[0].clone()].make_ascii_uppercase();
        let shape = shape_of(self.word(0));
        self.find_keys(shape.keys);
        Some(MonitorLine {
            time: Duration::new(seconds, micros as u32 * 1000),
            database: database.try_into().ok()?,
            source: &rest[..end],
            command: self.word(0),
            writes: shape.writes,
            parsed: self,
        })
    }

    /// The last line's `number`th key, and the size of the value that a SET of any kind gave it.
    pub(super) fn key(&self, number: usize) -> (&[u8], Option<u64>) {
        let index = self.keys[number];
        let value = match self.word(0) {
            b"SET" | b"SETNX" | b"GETSET" | b"MSET" | b"MSETNX" => self.words.get(index + 1),
            b"SETEX" | b"PSETEX" => self.words.get(index + 2),
            _ => None,
        };
        (self.word(index), value.map(|value| value.len() as u64))
    }

    fn word(&self, index: usize) -> &[u8] {
        &self.text[self.words[index].clone()]
    }

    fn split(&mut self, mut rest: &[u8]) -> Option<()> {
        self.text.clear();
        self.words.clear();
        // The terminal echoes the Ctrl-C that ends a capture.
        while !rest.is_empty() && rest != b"^C" {
            rest = rest.strip_prefix(b" \"")?;
            let start = self.text.len();
            loop {
                let (plain, special) = rest.split_at(memchr2(b'"', b'\\', rest)?);
                self.text.extend_from_slice(plain);
                rest = &special[1..];
                if special[0] == b'"' {
                    break;
                }
                let byte;
                (byte, rest) = unescape(rest)?;
                self.text.push(byte);
            }
            self.words.push(start..self.text.len());
        }
        Some(())
    }

    fn find_keys(&mut self, keys: Keys) {
        let end = self.words.len();
        let (range, step) = match keys {
            Keys::None => (0..0, 1),
            Keys::First(count) => (1..1 + count, 1),
            Keys::Every { skip, step } => (1 + skip..end, step),
            Keys::BeforeTimeout => (1..end - 1, 1),
            Keys::CountedAt(at) => {
                let count = (at + 1 < end).then(|| number(self.word(at + 1))).flatten();
                (at + 2..at + 2 + count.map_or(0, |(count, _)| count.min(end as u64) as usize), 1)
            }
            Keys::Streams => {
                let marker = (1..end).find(|&at| self.word(at).eq_ignore_ascii_case(b"STREAMS"));
                let first = marker.map_or(end, |at| at + 1);
                (first..first + (end - first) / 2, 1)
            }
        };
        self.keys.clear();
        self.keys.extend((range.start..range.end.min(end)).step_by(step));
    }
}

/// The number at the start of `text`, and what follows it.
pub(super) fn number(text: &[u8]) -> Option<(u64, &[u8])> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = text.split_at(digits);
    let value = || digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
    (1..=18).contains(&digits.len()).then(|| (value(), rest))
}

/// The byte that the text after a backslash stands for, and what follows it.
fn unescape(text: &[u8]) -> Option<(u8, &[u8])> {
    let hex = |digit: &u8| char::from(*digit).to_digit(16).map(|value| value as u8);
    Some(match text {
        [b'x', high, low, rest @ ..] => (hex(high)? << 4 | hex(low)?, rest),
        [b'n', rest @ ..] => (b'\n', rest),
        [b'r', rest @ ..] => (b'\r', rest),
        [b't', rest @ ..] => (b'\t', rest),
        [b'a', rest @ ..] => (0x07, rest),
        [b'b', rest @ ..] => (0x08, rest),
        [byte @ (b'\\' | b'"'), rest @ ..] => (*byte, rest),
        _ => return None,
    })
}
