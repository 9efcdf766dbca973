//! How much CPU time a fixed piece of work takes on this machine at the moment.
//!
//! On a shared host or a laptop that changes by half from one second to the next, and so would what
//! a server gets done within its quota. The work is what a server spends most of its time on: it
//! wakes, reads a request from a socket and writes a reply.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use crate::base::os::thread_cpu;

const REQUEST: usize = 40;
const REPLY: usize = 1024;
/// The first finds the CPU's caches cold and the second warm. A server that is stopped and resumed
/// meets both.
const EXCHANGES: usize = 2;
/// The estimate follows about this many of the latest timings.
const MEMORY: u32 = 64;
/// A timing counts as at most this many times the estimate: an interrupt is not a change of speed.
const OUTLIER: f64 = 3.0;

pub(super) struct Reference {
    client: TcpStream,
    server: TcpStream,
    estimate: Estimate,
}

impl Reference {
    pub fn new() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let client = TcpStream::connect(listener.local_addr()?)?;
        let server = loop {
            let (stream, peer) = listener.accept()?;
            if peer == client.local_addr()? {
                break stream;
            }
        };
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        Ok(Self { client, server, estimate: Estimate::default() })
    }

    /// Does the work once, and returns what it has taken of late.
    pub fn time(&mut self) -> io::Result<Duration> {
        let mut bytes = [0; REPLY];
        let before = thread_cpu();
        for _ in 0..EXCHANGES {
            self.client.write_all(&bytes[..REQUEST])?;
            self.server.read_exact(&mut bytes[..REQUEST])?;
            self.server.write_all(&bytes)?;
            self.client.read_exact(&mut bytes)?;
        }
        Ok(self.estimate.add(thread_cpu() - before))
    }
}

/// An exponentially weighted mean, which starts as a plain one.
#[derive(Default)]
struct Estimate {
    seconds: f64,
    timings: u32,
}

impl Estimate {
    fn add(&mut self, timing: Duration) -> Duration {
        let most = if self.seconds > 0.0 { self.seconds * OUTLIER } else { f64::INFINITY };
        self.timings = MEMORY.min(self.timings + 1);
        self.seconds += (timing.as_secs_f64().min(most) - self.seconds) / f64::from(self.timings);
        Duration::from_secs_f64(self.seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_follows_a_change_of_speed_and_not_one_interrupt() {
        let mut estimate = Estimate::default();
        let mut after = |times: usize, micros: u64| {
            let estimates = (0..times).map(|_| estimate.add(Duration::from_micros(micros)));
            estimates.fold(0, |_, latest| (latest.as_secs_f64() * 1e6).round() as u64)
        };
        assert_eq!([after(100, 20), after(1, 5000), after(300, 30)], [20, 21, 30]);
    }
}
