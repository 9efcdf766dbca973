//! Tests that need more than redis-server. `make test-all` installs it and runs them.

mod mariadb;
mod mysql;
mod promtool;
#[path = "../support/mod.rs"]
mod support;
