//! The requests in a file of any of the three formats.

use std::io::{self, Read};
use std::ops::Range;
use std::time::Duration;

use super::MonitorParser;
use super::lines::Lines;
use super::twitter::{self, Row};
use crate::base::units::LONGEST_KEY;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Format {
    #[strum(to_string = "a MONITOR log")]
    Monitor,
    #[strum(to_string = "a Twitter cache trace")]
    Twitter,
    /// One key a line.
    #[strum(to_string = "a list of keys")]
    Keys,
}

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is empty")]
    Empty,
    #[error("it is compressed; unpack it first")]
    Compressed,
    #[error("it is UTF-16; save it as UTF-8")]
    Utf16,
    #[error(
        "it is none of the known formats: the output of `redis-cli monitor`, a list with one key a \
         line and no spaces, or a Twitter cache trace (seconds,key,key size,value size,client,\
         operation,TTL)"
    )]
    UnknownFormat,
}

/// One use of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request<'a> {
    /// Zero in a list of keys.
    pub time: Duration,
    pub key: &'a [u8],
    pub writes: bool,
    /// Of the value, where the log shows it.
    pub size: Option<u64>,
}

pub struct Log<R> {
    lines: Lines<R>,
    format: Format,
    monitor: MonitorParser,
    /// The current line, and the numbers of its keys that are still to come.
    row: Row,
    pending: Range<usize>,
    unreadable: Option<(u64, u64)>,
}

impl<R: Read> Log<R> {
    /// Detects the format from the first lines.
    pub fn open(input: R) -> Result<Self, LogError> {
        let lines = Lines::new(input)?;
        Ok(Self {
            format: recognise(lines.ahead())?,
            lines,
            monitor: MonitorParser::default(),
            row: Row::default(),
            pending: 0..0,
            unreadable: None,
        })
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// How many lines so far were not of the format, and the number of the first.
    pub fn unreadable(&self) -> Option<(u64, u64)> {
        self.unreadable
    }

    /// The time of the request that [`Self::next_request`] will give.
    pub fn next_time(&mut self) -> io::Result<Option<Duration>> {
        while self.pending.is_empty() {
            if !self.lines.advance()? {
                return Ok(None);
            }
            // A capture that was stopped may end in half a line.
            if !is_filler(self.lines.current()) && self.read_line().is_none() && self.lines.is_whole
            {
                let (count, _) = self.unreadable.get_or_insert((0, self.lines.number));
                *count += 1;
            }
        }
        Ok(Some(self.row.time))
    }

    pub fn next_request(&mut self) -> io::Result<Option<Request<'_>>> {
        let Some(time) = self.next_time()? else { return Ok(None) };
        let number = self.pending.start;
        self.pending.start += 1;
        let (key, size) = match self.format {
            Format::Monitor => self.monitor.key(number),
            _ => (&self.lines.current()[self.row.key.clone()], self.row.size),
        };
        Ok(Some(Request { time, key, writes: self.row.writes, size }))
    }

    fn read_line(&mut self) -> Option<()> {
        let line = (!self.lines.is_cut).then(|| self.lines.current())?;
        let keys = match self.format {
            Format::Monitor => {
                let line = self.monitor.parse(line)?;
                (self.row.time, self.row.writes) = (line.time, line.writes);
                if line.is_from_script() { 0 } else { line.keys().count() }
            }
            Format::Twitter => {
                self.row = twitter::parse(line)?;
                1
            }
            Format::Keys => {
                self.row.key = 0..(line.len() <= LONGEST_KEY).then_some(line.len())?;
                1
            }
        };
        self.pending = 0..keys;
        Some(())
    }
}

/// What a capture holds besides its requests.
fn is_filler(line: &[u8]) -> bool {
    matches!(line, b"" | b"OK" | b"+OK" | b"^C" | b"\x03")
}

fn recognise(start: &[u8]) -> Result<Format, LogError> {
    match start {
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [b'P', b'K', 3, 4, ..] => {
            return Err(LogError::Compressed);
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return Err(LogError::Utf16),
        _ => {}
    }
    let lines = start.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let lines: Vec<_> = lines.filter(|line| !is_filler(line)).take(100).collect();
    let mut monitor = MonitorParser::default();
    // With a quote added, a first line that is longer than `start` parses too.
    let mut is_monitor = |line: &&[u8]| {
        let header =
            memchr::memmem::find(line, b"] \"").map(|end| [&line[..end + 3], b"\""].concat());
        header.is_some_and(|header| monitor.parse(&header).is_some())
    };
    let most = |count: usize| count * 2 >= lines.len();
    if lines.is_empty() {
        Err(LogError::Empty)
    } else if lines.iter().any(&mut is_monitor) {
        Ok(Format::Monitor)
    } else if most(lines.iter().filter(|line| twitter::parse(line).is_some()).count()) {
        Ok(Format::Twitter)
    } else if lines.iter().filter(|line| looks_like_a_key(line)).count() * 10 >= lines.len() * 9 {
        Ok(Format::Keys)
    } else {
        Err(LogError::UnknownFormat)
    }
}

/// Strict, because any text is a list of lines: a row of some other log may hold values.
fn looks_like_a_key(line: &[u8]) -> bool {
    let is_foreign = |letter: char| letter.is_control() || " ,;\"<>".contains(letter);
    line.len() <= LONGEST_KEY && str::from_utf8(line).is_ok_and(|key| !key.contains(is_foreign))
}
