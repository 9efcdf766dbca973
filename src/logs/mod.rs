//! Recorded traffic, line by line: MONITOR logs, lists of keys and Twitter's cache traces.

mod commands;
mod lines;
mod log;
mod monitor;
#[cfg(test)]
mod tests;
mod twitter;

pub use log::{Format, Log, LogError, Request};
pub use monitor::MonitorParser;
