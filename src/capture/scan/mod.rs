//! The hot keys and big keys of a live server or cluster. It changes no data and no setting.

mod findings;
mod listen;
mod method;
mod survey;
mod top_n;

use std::time::Duration;

pub use findings::{BigKey, Findings, HotKey};
use futures_util::future::{join_all, try_join_all};
pub use method::Method;
use survey::Survey;

use super::probe::{self, Cost, Probe};
use crate::base::os::Interrupt;
use crate::base::runtime::CachedInstant;
use crate::base::units::Share;
use crate::client::{self, Cluster, Connector, ReplicaUse};
use crate::scenario::Limits;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// By default, the cheapest that every node offers.
    pub method: Option<Method>,
    pub only: Option<Only>,
    pub top: usize,
    /// How long `server` and `monitor` watch.
    pub duration: Duration,
    /// The largest share of a node's time that a walk may take.
    pub pace: Share,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Only {
    Hot,
    Big,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Probe(#[from] probe::Error),
    /// Why, and which options the user has.
    #[error("{0}")]
    NoMethod(String),
}

/// Logs in to every node that will be asked, and asks nothing about keys.
pub async fn reach(connector: Connector, replicas: bool) -> Result<Cluster, client::Error> {
    let replicas = if replicas { ReplicaUse::Reads } else { ReplicaUse::None };
    let cluster = Cluster::discover(connector, Limits::default(), replicas).await?;
    let nodes = cluster.nodes_in_use();
    try_join_all(nodes.iter().map(|node| cluster.connector().open(&node.address, false))).await?;
    Ok(cluster)
}

pub async fn scan(
    cluster: &Cluster,
    options: Options,
    interrupt: &Interrupt,
) -> Result<Findings, Error> {
    let began = CachedInstant::now();
    let mut findings = Findings::default();
    let probes: Vec<_> = cluster.nodes_in_use().into_iter().map(Probe::new).collect();

    let mut no_method = None;
    if options.only != Some(Only::Big) {
        let chosen = interrupt.unless_raised(method::choose(&probes, options.method)).await;
        match chosen.ok_or(Error::Interrupted)? {
            Ok(method) => findings.method = Some(method),
            Err(Error::NoMethod(advice)) if options.method.is_none() && options.only.is_none() => {
                no_method = Some(advice);
            }
            Err(error) => return Err(error),
        }
    }
    // Before the walk, whose own commands would be counted.
    let mut hot = match findings.method {
        Some(Method::Server) => listen::hotkeys(&probes, options.duration, interrupt).await?,
        Some(Method::Monitor) => interrupt
            .unless_raised(listen::monitor(&probes, options, &mut findings.notes))
            .await
            .ok_or(Error::Interrupted)??,
        Some(Method::Lfu) | None => Vec::new(),
    };
    let survey = |probe| Survey::take(probe, findings.method == Some(Method::Lfu), options);
    let surveyed = interrupt.unless_raised(join_all(probes.iter().map(survey))).await;
    let surveyed: Result<Vec<_>, _> = surveyed.ok_or(Error::Interrupted)?.into_iter().collect();
    let surveys = match (surveyed, &no_method) {
        (Ok(surveys), _) => surveys,
        (Err(error), Some(advice)) if error.is_unsupported() => {
            return Err(Error::NoMethod(format!("{advice}\n{}", no_walk(&error))));
        }
        (Err(error), None) if error.is_unsupported() && !hot.is_empty() => {
            findings.notes.push(no_walk(&error));
            Vec::new()
        }
        (Err(error), _) => return Err(error.into()),
    };
    hot.extend(survey::hot_keys(&surveys));
    hot.sort_by(|a, b| b.lfu_counter.cmp(&a.lfu_counter).then(b.share.total_cmp(&a.share)));
    hot.truncate(options.top);
    findings.hot = hot;
    findings.big = survey::big_keys(&surveys, options.top);
    findings.notes.extend(survey::notes(&surveys));
    if findings.method.is_some() && probes.len() < cluster.nodes().len() {
        findings
            .notes
            .push("Reads that replicas serve were not counted; --replicas adds them.".into());
    }
    findings.notes.extend(no_method);

    let Cost { commands, bytes } = probes.iter().map(Probe::cost).sum();
    (findings.commands, findings.bytes_read) = (commands, bytes);
    findings.nodes = probes.iter().map(|probe| probe.node.address.to_string()).collect();
    findings.keys_scanned = surveys.iter().map(|survey| survey.keys).sum();
    findings.took_s = (CachedInstant::now() - began).as_secs_f64();
    Ok(findings)
}

fn no_walk(error: &probe::Error) -> String {
    format!(
        "Big keys cannot be listed: {error}. They take SCAN, MEMORY USAGE and TYPE; behind a \
         proxy, scan the servers themselves."
    )
}
