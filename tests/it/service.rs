//! The user's real service, as one more trial.

mod http;
mod own_tools;
#[cfg(target_os = "linux")]
mod processes;
mod servers;

use crate::support::{Ran, run};

/// 200 requests in a second, with the patience for a busy machine.
const SALE: &str = "apps: {instances: 2, http_timeout: 20s}
keys: {pattern: 'k:$id', count: 20, zipf: 0, http: '/k/$id'}
phases: {duration: 1s, rate: 200, arrivals: even}
slo: {success: 99%}
";

/// Runs only the service, with these changes to [`SALE`].
fn serve(service: &str, changes: &[&str], flags: &[&str]) -> Ran {
    let sets = changes.iter().map(|change| format!("--set={change}"));
    let all: Vec<_> =
        sets.chain([format!("--service=web={service}"), "--only=web".into()]).collect();
    run(SALE, &[&Vec::from_iter(all.iter().map(String::as_str))[..], flags].concat())
}
