//! Tests against real servers and the real binary. They need only redis-server.

mod lab;
#[path = "../support/mod.rs"]
mod support;
