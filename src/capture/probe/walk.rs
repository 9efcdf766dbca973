//! A walk over a node's keys with SCAN, and what can be asked of a key without touching it.

use redis::{FromRedisValue, Value, cmd, pipe};

use super::{Error, Probe};

/// Few enough that a node is busy with one batch for well under a millisecond.
const BATCH: u32 = 250;

pub struct Walk<'a> {
    probe: &'a Probe,
    /// `None` once it has ended.
    cursor: Option<u64>,
    pattern: Option<String>,
}

impl<'a> Walk<'a> {
    pub fn new(probe: &'a Probe) -> Self {
        Self { probe, cursor: Some(0), pattern: None }
    }

    pub fn under_prefix(probe: &'a Probe, prefix: &str) -> Self {
        let escape =
            |letter: char| r"\*?[]".contains(letter).then_some('\\').into_iter().chain([letter]);
        Self {
            pattern: Some(prefix.chars().flat_map(escape).chain(['*']).collect()),
            ..Self::new(probe)
        }
    }

    /// The next batch of names. A name can come twice if the node resizes its table meanwhile.
    pub async fn next(&mut self) -> Result<Option<Vec<Vec<u8>>>, Error> {
        let Some(cursor) = self.cursor else { return Ok(None) };
        if cursor == 0 && !self.probe.node.was_primary {
            // A cluster's replica needs this to answer for its keys; others refuse it harmlessly.
            self.probe.ask_all(pipe().cmd("READONLY")).await?;
        }
        // A walk that only matches names does less for each, so it takes more at a time.
        let count = if self.pattern.is_some() { 4 * BATCH } else { BATCH };
        let matching = self.pattern.as_ref().map(|pattern| ("MATCH", pattern));
        let (next, names) =
            self.probe.ask(cmd("SCAN").arg((cursor, matching, "COUNT", count))).await?;
        self.cursor = Some(next).filter(|&next| next != 0);
        Ok(Some(names))
    }
}

/// STRLEN, HLEN and their like are missing because they would raise the key's LFU counter.
#[derive(Clone, Copy, Debug)]
pub enum Measure {
    /// The LFU counter.
    Frequency,
    /// Bytes, estimated from a few elements of a collection.
    Memory,
    /// Above 1 for a small integer that keys share, and their LFU counter with it.
    References,
    Type,
}

impl Measure {
    fn words(self) -> &'static [&'static str] {
        match self {
            Self::Frequency => &["OBJECT", "FREQ"],
            Self::Memory => &["MEMORY", "USAGE"],
            Self::References => &["OBJECT", "REFCOUNT"],
            Self::Type => &["TYPE"],
        }
    }
}

impl Probe {
    /// `None` for a key that has gone, is moving to another node, or is hidden from this user.
    pub async fn measure<T: FromRedisValue>(
        &self,
        measure: Measure,
        names: &[Vec<u8>],
    ) -> Result<Vec<Option<T>>, Error> {
        let words = measure.words();
        let mut commands = redis::Pipeline::with_capacity(names.len());
        for name in names {
            let mut command = redis::Cmd::with_capacity(words.len() + 1, name.len() + 16);
            command.arg(words).arg(name);
            commands.add_command(command);
        }
        let read = |reply| match reply {
            Value::ServerError(error) => {
                match (error.code(), error.details().unwrap_or_default()) {
                    ("ASK" | "MOVED" | "TRYAGAIN", _) => Ok(None),
                    ("NOPERM", details) if details.contains("to access") => Ok(None),
                    (code, details) => {
                        // An unknown command's error repeats the key, which may hold anything.
                        let details = details.split(", with args").next().unwrap_or_default();
                        Err(self.refused(&cmd(&words.join(" ")), format_args!("{code} {details}")))
                    }
                }
            }
            Value::Nil => Ok(None),
            reply => Ok(T::from_redis_value(reply).ok()),
        };
        self.ask_all(&mut commands).await?.into_iter().map(read).collect()
    }
}
