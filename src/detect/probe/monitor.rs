//! A sample of a node's commands, from MONITOR on a connection of its own.

use std::time::Duration;

use redis::cmd;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::time::timeout;

use super::{Error, Probe};
use crate::client;
use crate::os::clock::{self, Moment};
use crate::scenario::traffic::MonitorParser;

const PATIENCE: Duration = Duration::from_secs(5);
const BUFFER: usize = 256 * 1024;
/// A longer line is passed over rather than held in memory.
const LONGEST_LINE: u64 = 64 << 20;

impl Probe {
    /// Calls `seen` with each key that a command names within `length`, and returns the time that
    /// the sample covers. Dropping the future hangs up, which ends MONITOR.
    pub async fn monitor(
        &self,
        length: Duration,
        mut seen: impl FnMut(&[u8]),
    ) -> Result<Duration, Error> {
        let (command, address, connector) =
            (cmd("MONITOR"), &self.node.address, self.node.connector());
        let unanswered = |reason: &dyn ToString| {
            let (address, reason) = (address.clone(), reason.to_string());
            client::Error::Unanswered { address, command: "MONITOR".into(), reason }
        };
        let mut stream = connector.open(address, false).await?;
        self.spend(1, 0);
        stream
            .write_all(&command.get_packed_command())
            .await
            .map_err(|error| unanswered(&error))?;
        stream.flush().await.map_err(|error| unanswered(&error))?;

        let (mut stream, mut line) = (BufReader::with_capacity(BUFFER, stream), Vec::new());
        let mut read = async |line: &mut Vec<u8>| {
            line.clear();
            match (&mut stream).take(LONGEST_LINE).read_until(b'\n', line).await {
                Ok(0) => Err(unanswered(&"the server hung up")),
                Ok(bytes) => Ok(bytes).inspect(|&bytes| self.spend(0, bytes)).map(drop),
                Err(error) => Err(unanswered(&error)),
            }
        };
        timeout(PATIENCE, read(&mut line)).await.map_err(|late| unanswered(&late))??;
        if let Some(reason) = line.strip_prefix(b"-") {
            return Err(self.refused(&command, reason.trim_ascii_end().escape_ascii()));
        }

        let (began, mut parser, mut span) = (Moment::now(), MonitorParser::default(), None);
        let sample = async {
            loop {
                if let Err(error) = read(&mut line).await {
                    return error;
                }
                let Some(line) = parser.parse(&line) else { continue };
                span = Some((span.map_or(line.time, |(first, _)| first), line.time));
                if !line.is_from_script() && line.database == connector.database() {
                    line.keys().for_each(&mut seen);
                }
            }
        };
        if let Some(error) = clock::before(began + length, sample).await {
            return Err(error.into());
        }
        // If this thread was held up, it has read more than `length` of the node's time.
        Ok(span.map_or(length, |(first, last)| last.saturating_sub(first).max(length)))
    }
}
