//! Tests that need more than redis-server. `make test-all` installs it and runs them.

mod browser;
mod built_ins;
mod cascade;
mod hlog;
mod hotkeys;
mod mariadb;
mod mysql;
mod openssl;
mod page;
mod promtool;
mod shop;
#[path = "../support/mod.rs"]
mod support;
mod twemproxy;
