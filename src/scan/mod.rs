//! The hot keys and big keys of a live server or cluster. It changes no data and no setting.

mod findings;
mod leaders;
mod listen;
mod method;
mod show;
mod survey;

use std::time::Duration;

pub use findings::{BigKey, Findings, HotKey};
use futures_util::future::{join_all, try_join_all};
pub use method::Method;
use survey::{Survey, Wanted};

use crate::client::{self, Cluster, Connector};
use crate::detect::probe::{self, Cost, Probe};
use crate::os::Interrupt;
use crate::os::clock::Moment;
use crate::scenario::{Limits, Share};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// By default, the cheapest that every node offers.
    pub method: Option<Method>,
    pub only: Option<Only>,
    pub top: usize,
    /// How long `server` and `monitor` watch.
    pub duration: Duration,
    /// The most of the time that a walk keeps a node at work.
    pub pace: Share,
    /// Whether to look for hot keys on replicas too.
    pub replicas: bool,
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

impl From<client::Error> for Error {
    fn from(error: client::Error) -> Self {
        Self::Probe(error.into())
    }
}

/// Logs in to every node that will be asked, and asks nothing about keys.
pub async fn reach(connector: Connector, replicas: bool) -> Result<Cluster, client::Error> {
    let cluster = Cluster::discover(connector, Limits::default(), replicas).await?;
    let nodes = cluster.nodes();
    let asked = nodes.iter().filter(|node| node.was_primary || replicas);
    try_join_all(asked.map(|node| cluster.connector().open(&node.address, false))).await?;
    Ok(cluster)
}

pub async fn scan(
    cluster: &Cluster,
    options: Options,
    interrupt: &Interrupt,
) -> Result<Findings, Error> {
    let (began, mut findings) = (Moment::now(), Findings::default());
    let (asked, spared): (Vec<_>, Vec<_>) =
        cluster.nodes().into_iter().partition(|node| node.was_primary || options.replicas);
    let probes: Vec<_> = asked.into_iter().map(Probe::new).collect();

    let mut no_method = None;
    if options.only != Some(Only::Big) {
        match unless_interrupted(interrupt, method::choose(&probes, options.method)).await {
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
        Some(Method::Monitor) => {
            unless_interrupted(interrupt, listen::monitor(&probes, options, &mut findings.notes))
                .await?
        }
        Some(Method::Lfu) | None => Vec::new(),
    };
    let survey = |probe| {
        let counters = findings.method == Some(Method::Lfu);
        Survey::take(probe, Wanted { counters, sizes: options.only != Some(Only::Hot) }, options)
    };
    let surveying = async {
        Ok(join_all(probes.iter().map(survey)).await.into_iter().collect::<Result<Vec<_>, _>>())
    };
    let surveys = match (unless_interrupted(interrupt, surveying).await?, &no_method) {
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
    if findings.method.is_some() && !spared.is_empty() {
        findings
            .notes
            .push("Reads that replicas serve were not counted; --replicas adds them.".into());
    }
    findings.notes.extend(no_method);

    let Cost { commands, bytes } = probes.iter().map(Probe::cost).sum();
    (findings.commands, findings.bytes_read) = (commands, bytes);
    findings.nodes = probes.iter().map(|probe| probe.node.address.to_string()).collect();
    findings.keys_scanned = surveys.iter().map(|survey| survey.keys).sum();
    findings.took_s = (Moment::now() - began).as_secs_f64();
    Ok(findings)
}

fn no_walk(error: &probe::Error) -> String {
    format!(
        "Big keys cannot be listed: {error}. They take SCAN, MEMORY USAGE and TYPE; behind a \
         proxy, scan the servers themselves."
    )
}

async fn unless_interrupted<T>(
    interrupt: &Interrupt,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    tokio::select! {
        biased;
        () = interrupt.raised() => Err(Error::Interrupted),
        done = work => done,
    }
}

fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).min(1.0) } else { 0.0 }
}
