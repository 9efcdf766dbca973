//! A run that is scraped.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;

use super::{Ran, Running, start, wait_until};

/// Needs escaping as a label.
pub const FIRST: &str = r#"say "hi" \ 热"#;

/// The first trial has most kinds of figure. The second keeps the endpoint open after it.
const SCENARIO: &str = r#"
redis: {shards: 2, capacity: 1000}
origin: {latency: 1ms, connections: 20}
keys: {pattern: "item:$id", count: 200, preload: 50%}
phases:
  - {name: warm, duration: 300ms, rate: 500, warmup: true}
  - {name: sale, duration: 1s, rate: 1000, hot: {key: "item:1", share: 50%}}
mitigations:
  - {name: 'say "hi" \ 热', rate_limit: {per_key: 200}}
  - {name: second, set: {phases.1.duration: 100s}}
"#;

pub struct Scraped {
    running: Running,
    pub address: String,
}

impl Scraped {
    pub fn start() -> Self {
        let mut running = start(SCENARIO, &["--metrics", "0"]);
        let lines = BufReader::new(running.child.stderr.as_mut().unwrap()).lines();
        let address = lines.map(Result::unwrap).find_map(|line| {
            Some(line.strip_prefix("Metrics are at http://")?.strip_suffix("/metrics")?.to_owned())
        });
        Self { running, address: address.expect("the run names its endpoint") }
    }

    /// The response's head, and its body.
    pub fn get(&self, path: &str) -> (String, String) {
        let (mut stream, mut response) =
            (TcpStream::connect(&self.address).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.into(), body.into())
    }

    /// The page once the first trial is over, and the run, which is then interrupted.
    pub fn after_first_trial(self) -> (String, Ran) {
        wait_until(|| self.get("/metrics").1.contains(r#"trial="second""#));
        let (_, page) = self.get("/metrics");
        self.running.signal(Signal::INT);
        (page, self.running.finish())
    }
}
