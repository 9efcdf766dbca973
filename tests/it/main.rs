//! Tests against real servers and the real binary. They need only redis-server.

mod docs;
mod import;
mod lab;
mod reports;
mod scenario_commands;
#[path = "../support/mod.rs"]
mod support;
mod watching;
