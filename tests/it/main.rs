//! Tests against real servers and the real binary. They need only redis-server.

mod correctness;
mod docs;
mod import;
mod lab;
mod lifecycle;
mod mitigations;
mod origin;
mod overload;
mod own_server;
mod reports;
mod scenario_commands;
mod slices;
#[path = "../support/mod.rs"]
mod support;
mod traffic;
mod transports;
mod watching;
