//! Tests against real servers and the real binary. They need only redis-server.

mod clients;
mod correctness;
mod detect;
mod docs;
mod faults;
mod import;
mod lab;
#[cfg(target_os = "linux")]
mod lab_cleanup;
mod layers;
mod lifecycle;
mod mitigations;
mod origin;
mod overload;
mod own_server;
mod reports;
mod safety;
mod scan;
mod scenario_commands;
mod service;
mod slices;
#[path = "../support/mod.rs"]
mod support;
mod topologies;
mod traffic;
mod transports;
mod verdicts;
mod watching;
