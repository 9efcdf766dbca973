//! hotshard replays a hot-key incident against real Redis, once per mitigation.
//!
//! It is a command-line tool. As a library it offers [`Cli`], and [`results`] to read a stored run.
//!
//! | module | its one job |
//! |---|---|
//! | `base` | units, addresses, secrets and number formats; the operating system; the runtime |
//! | `logs` | recorded traffic, line by line |
//! | `scenario` | YAML to a checked plan, and what that plan needs |
//! | `results` | the stored format, the verdict, merging |
//! | `workload` | which request is due when, and the names of its keys |
//! | `client` | a Redis client |
//! | `capture` | real traffic: probes, `import` and `scan` |
//! | `app` | the modelled service: mitigations, detectors, the origin |
//! | `service` | the user's real service: its processes, and HTTP to them |
//! | `target` | the servers: the lab, the user's own, preflight, data, faults |
//! | `engine` | workers, the request loop, statistics, the ledger and the audit |
//! | `report` | tables, charts, HTML, Markdown |
//! | `run` | the whole job: check, calibrate, run each trial, judge, store, report |
//! | `cli` | the commands |
//!
//! A module uses only those above it in this table.

// A mitigation or a fault that nothing calls must not compile.
#![deny(dead_code, unsafe_code)]

mod app;
mod base;
mod capture;
mod cli;
mod client;
mod engine;
mod logs;
mod report;
pub mod results;
mod run;
mod scenario;
mod service;
mod target;
mod workload;

pub use cli::Cli;

/// What the integration tests, the benchmarks and the fuzz targets reach for. It is no public API.
#[doc(hidden)]
pub mod internals {
    pub use crate::app::origin::mysql::{Database, Error as DatabaseError};
    pub use crate::base::figures::{millis, percent, rate, short};
    pub use crate::base::os::{Process, Scratch, cpu_of, raise_open_file_limit};
    pub use crate::base::runtime::CachedInstant;
    pub use crate::base::runtime::clock::block_on;
    pub use crate::base::units::Share;
    pub use crate::base::{Address, Secret};
    pub use crate::capture::scan::{Findings, Method};
    pub use crate::client::{Batch, Cluster, Connector, Encoder, ReplicaUse, Reply, Scanner};
    pub use crate::logs::{Log, MonitorParser};
    pub use crate::report::write as write_report;
    pub use crate::scenario::{
        BUILT_INS, Deployment, Limits, Overrides, Pace, Phase, Plan, Source, TrialPlan, json_schema,
    };
    pub use crate::target::fault::{
        FaultContext, Injected, prepare as prepare_faults, run_schedule as run_faults,
    };
    pub use crate::target::lab::{Binary, Error as LabError, Lab, Spec};
    pub use crate::workload::keyspace::Keyspace;
    pub use crate::workload::{Zipf, stream};
}
