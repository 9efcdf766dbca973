//! hotshard replays a hot-key incident against real Redis, once per mitigation.
//!
//! ```text
//! scenario -> workload -> app (mitigations) -> client -> real Redis
//!                           \-> origin
//!               trial: runs the workers, collects -> results -> report
//! ```
//!
//! | module | its one job |
//! |---|---|
//! | [`os`] | fine timers, CPU clocks, signals: all that differs by platform |
//! | [`scenario`] | YAML to a checked, typed plan; units |
//! | [`import`] | recorded traffic to a scenario |
//! | [`keyspace`] | key names, slots, layouts and the stamps in values |
//! | [`workload`] | when the next request is due, and for which key |
//! | [`client`] | connections, reply framing, routing, the shaped link |
//! | [`origin`] | the database behind the cache, modelled or real |
//! | [`detect`] | finding hot keys, one file per detector |
//! | [`app`] | the read path and the write path, one file per mitigation |
//! | [`lab`] | starting, limiting and stopping real servers |
//! | [`fault`] | one file per fault, each with its undo |
//! | [`results`] | the stored format, merging, verdicts |
//! | [`trial`] | the workers, the one request loop, the ledger of writes |
//! | [`report`] | table, charts, HTML, Markdown |
//! | [`scan`] | the hot keys and big keys of a live server |
//! | [`cli`] | one file per command |
//!
//! A module uses only those above it in this table.

#![deny(unsafe_code)]

pub mod app;
pub mod cli;
pub mod client;
pub mod detect;
pub mod fault;
pub mod import;
pub mod keyspace;
pub mod lab;
pub mod origin;
pub mod os;
pub mod report;
pub mod results;
pub mod scan;
pub mod scenario;
pub mod trial;
pub mod workload;
