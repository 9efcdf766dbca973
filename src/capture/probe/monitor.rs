//! A sample of a node's commands, from MONITOR on a connection of its own.
//!
//! The node keeps the lines that have not been read yet, with no limit, and evicts keys to make
//! room for them. So the sample ends as soon as the lines fall behind.

use std::io;
use std::time::Duration;

use redis::cmd;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::time::timeout;

use super::{Error, Probe};
use crate::base::runtime::{CachedInstant, clock};
use crate::client::{self, Stream};
use crate::logs::MonitorParser;

/// The most that a node should hold for us, with room for what comes while we hang up.
pub const MONITOR_BUFFER: u64 = 4 * MOST_BYTES_BEHIND;
/// The lines have fallen behind at either of these, but never sooner than `JITTER`.
const MOST_BYTES_BEHIND: u64 = 1 << 20;
const MOST_TIME_BEHIND: Duration = Duration::from_millis(250);
const JITTER: Duration = Duration::from_millis(10);
/// After this long with no line, a PING tells an idle node from a stalled link.
const QUIET: Duration = Duration::from_millis(20);
/// For the lines that were on their way when we hung up.
const DRAIN_TIME: Duration = Duration::from_secs(1);
const REPLY_TIMEOUT: Duration = Duration::from_secs(5);
const BUFFER: usize = 256 * 1024;
/// A longer line is passed over rather than held in memory.
const LONGEST_LINE: usize = 64 << 20;

/// The stretch of a node's time that the keys came from.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Zero if too little came to tell.
    pub covered: Duration,
    pub fell_behind: bool,
}

impl Sample {
    pub fn rate(self, count: f64) -> f64 {
        if self.covered.is_zero() { 0.0 } else { count / self.covered.as_secs_f64() }
    }
}

impl Probe {
    /// Calls `seen` with each key that a command names, for up to `length`. Dropping the future
    /// hangs up, which ends MONITOR.
    pub async fn monitor(
        &self,
        length: Duration,
        mut seen: impl FnMut(&[u8]),
    ) -> Result<Sample, Error> {
        let address = &self.node.address;
        let connector = self.node.connector();
        let unanswered = |error: io::Error| {
            let address = address.clone();
            let reason = error.to_string();
            client::Error::Unanswered { address, command: "MONITOR".into(), reason }
        };
        let stream = BufReader::with_capacity(BUFFER, connector.open(address, false).await?);
        let mut feed = Feed { stream, line: Vec::new(), probe: self };
        let asked = CachedInstant::now();
        self.spend(1, 0);
        feed.send("MONITOR").await.map_err(unanswered)?;
        let answer =
            timeout(REPLY_TIMEOUT, feed.read()).await.unwrap_or_else(|late| Err(late.into()));
        if let Some(reason) = answer.map_err(unanswered)?.strip_prefix(b"-") {
            return Err(self.refused(&cmd("MONITOR"), reason.trim_ascii_end().escape_ascii()));
        }

        let began = CachedInstant::now();
        let mut parser = MonitorParser::default();
        let mut lag = Lag::new(began - asked);
        let mut take = |text: &[u8], lag: &mut Lag| match parser.parse(text) {
            Some(line) => {
                lag.line(CachedInstant::now(), line.time, text.len());
                if !line.is_from_script() && line.database == connector.database() {
                    line.keys().for_each(&mut seen);
                }
            }
            None => lag.ping = None,
        };
        while CachedInstant::recent() < began + length && !lag.is_too_long(CachedInstant::recent())
        {
            match clock::before((CachedInstant::recent() + QUIET).min(began + length), feed.read())
                .await
            {
                Some(line) => take(line.map_err(unanswered)?, &mut lag),
                None if lag.ping.is_none() => {
                    lag.ping = Some(CachedInstant::recent());
                    feed.send("PING").await.map_err(unanswered)?;
                }
                None => {}
            }
        }

        let ended = CachedInstant::now();
        let mut is_whole = false;
        let drain = async {
            feed.hang_up().await?;
            while !is_whole {
                let line = feed.read().await?;
                is_whole = line.starts_with(b"+OK");
                take(line, &mut lag);
            }
            io::Result::Ok(())
        };
        // However it ends, the lines so far are a sample of the time that they span.
        clock::before(ended + DRAIN_TIME, drain).await;
        let fell_behind = ended < began + length;
        let at_least = match (is_whole, fell_behind) {
            (true, _) => ended - asked,
            (false, false) if lag.lines < 2 => (ended - asked).saturating_sub(lag.behind),
            (false, _) => Duration::ZERO,
        };
        Ok(Sample { covered: lag.span().max(at_least), fell_behind })
    }
}

struct Feed<'a> {
    stream: BufReader<Stream>,
    /// The line so far, which outlasts a read that is given up.
    line: Vec<u8>,
    probe: &'a Probe,
}

impl Feed<'_> {
    async fn send(&mut self, verb: &str) -> io::Result<()> {
        self.stream.write_all(&cmd(verb).get_packed_command()).await?;
        self.stream.flush().await
    }

    /// QUIT ends the lines, and its answer follows the last. The end of our half of the connection
    /// makes the node drop those that it still holds.
    async fn hang_up(&mut self) -> io::Result<()> {
        self.send("QUIT").await?;
        self.stream.shutdown().await
    }

    async fn read(&mut self) -> io::Result<&[u8]> {
        if self.line.ends_with(b"\n") || self.line.len() >= LONGEST_LINE {
            self.line.clear();
        }
        let room = (LONGEST_LINE - self.line.len()) as u64;
        if (&mut self.stream).take(room).read_until(b'\n', &mut self.line).await? == 0 {
            return Err(io::Error::other("the server hung up"));
        }
        self.probe.spend(0, self.line.len());
        Ok(&self.line)
    }
}

/// How far the lines are behind the node, by their own times. The two clocks need not agree.
#[derive(Default)]
struct Lag {
    round_trip: Duration,
    /// The node's time in the first line and in the last.
    times: Option<(Duration, Duration)>,
    /// When the last line would have come, had it been as quick as the quickest.
    expected: CachedInstant,
    behind: Duration,
    lines: u32,
    bytes: u64,
    /// When a PING was sent that has no answer yet.
    ping: Option<CachedInstant>,
}

impl Lag {
    fn new(round_trip: Duration) -> Self {
        Self { round_trip, expected: CachedInstant::NEVER, ..Self::default() }
    }

    fn line(&mut self, now: CachedInstant, time: Duration, bytes: usize) {
        let (first, last) = self.times.unwrap_or((time, time));
        self.times = Some((first, last.max(time)));
        self.expected = now.min(self.expected + time.saturating_sub(last));
        self.behind = now - self.expected;
        self.lines = self.lines.saturating_add(1);
        self.bytes += bytes as u64;
    }

    fn is_too_long(&self, now: CachedInstant) -> bool {
        let unanswered = self.ping.map_or(Duration::ZERO, |sent| now - (sent + self.round_trip));
        let behind = self.behind.max(unanswered);
        let bytes = self.bytes as f64 * behind.div_duration_f64(self.span().max(JITTER));
        behind > MOST_TIME_BEHIND || behind > JITTER && bytes > MOST_BYTES_BEHIND as f64
    }

    /// The node's time that the lines stand for: from the first to the last, and one gap more.
    fn span(&self) -> Duration {
        let between = self.times.map_or(Duration::ZERO, |(first, last)| last - first);
        between + between / self.lines.saturating_sub(1).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// The lines that are read before the hang-up, of one a millisecond that come `gap` apart.
    fn lines_read(gap: Duration, bytes: usize) -> (u32, Duration) {
        let mut lag = Lag::new(MS);
        for line in 0..10_000 {
            let now = CachedInstant::ZERO + gap * line;
            lag.line(now, MS * (77_000 + line), bytes);
            if lag.is_too_long(now) {
                break;
            }
        }
        (lag.lines, lag.span())
    }

    #[test]
    fn it_hangs_up_once_the_node_holds_a_megabyte_or_a_quarter_of_a_second() {
        assert_eq!(lines_read(MS, 100_000), (10_000, MS * 10_000));
        assert_eq!(lines_read(MS * 2, 100), (252, MS * 252));
        assert_eq!(lines_read(MS * 2, 20_000), (54, MS * 54));
    }

    #[test]
    fn a_ping_with_no_answer_shows_a_stalled_link() {
        let mut lag = Lag::new(MS * 100);
        assert!(!lag.is_too_long(CachedInstant::ZERO + MS * 9000));
        lag.ping = Some(CachedInstant::ZERO);
        assert_eq!(
            [340, 360].map(|ms| lag.is_too_long(CachedInstant::ZERO + MS * ms)),
            [false, true]
        );
    }
}
