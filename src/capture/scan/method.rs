//! The ways to find hot keys, and which of them the nodes offer.

use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use super::Error;
use crate::capture::probe::{self, Probe};

/// Cheapest first. MONITOR slows a node down, so it is never chosen unasked.
const AUTOMATIC: [Method; 2] = [Method::Server, Method::Lfu];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// The server's own HOTKEYS (Redis 8.6 or later)
    Server,
    /// SCAN and OBJECT FREQ; needs an LFU maxmemory-policy
    Lfu,
    /// MONITOR, which can halve a busy node's throughput while it runs
    Monitor,
}

impl Method {
    async fn check(self, probe: &Probe) -> Result<(), probe::Error> {
        match self {
            Self::Server => probe.check_hotkeys().await,
            Self::Lfu => probe.check_lfu().await,
            Self::Monitor => probe.monitor(Duration::ZERO, |_| {}).await.map(drop),
        }
    }
}

/// `asked`, or else the cheapest method, if every node offers it.
pub async fn choose(probes: &[Probe], asked: Option<Method>) -> Result<Method, Error> {
    let mut reasons = String::new();
    for &method in asked.as_ref().map_or(&AUTOMATIC[..], std::slice::from_ref) {
        let checks = join_all(probes.iter().map(|probe| method.check(probe))).await;
        match checks.into_iter().find_map(Result::err) {
            None => return Ok(method),
            Some(error) if error.is_unsupported() => reasons += &format!("\n  {error}"),
            Some(error) => return Err(error.into()),
        }
    }
    Err(Error::NoMethod(format!(
        "hot keys cannot be found {}:{reasons}\n\
         Your options:\n  \
         --method server, on Redis 8.6 or later\n  \
         --method lfu, after you set maxmemory-policy to allkeys-lfu or volatile-lfu, which also \
         changes what is evicted\n  \
         --method monitor, on any version; it can halve a busy node's throughput for --duration",
        if asked.is_some() { "that way" } else { "without MONITOR" }
    )))
}
