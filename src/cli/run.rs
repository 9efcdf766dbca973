//! `hotshard run`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::SystemTime;

use clap::value_parser;

use super::{Exit, ScenarioArgs, Stop, metrics, runner};
use crate::scenario::{Overrides, Plan};
use crate::trial::Slice;

const MAX_THREADS: i64 = 1024;
const MAX_ROUNDS: i64 = 100;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub source: ScenarioArgs,
    /// The report's folder [default: reports/<name>-<time>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Exit with 0 only if these trials meet the slo [default: any one]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub require: Vec<String>,
    /// Play each trial once for each value, as in `--sweep l1_cache.ttl=100ms,1s`
    #[arg(long, value_name = "PATH=A,B,C")]
    pub sweep: Option<String>,
    /// Play all trials this many times over, to see their spread
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=MAX_ROUNDS))]
    pub repeat: u32,
    /// The generator's threads [default: half of the cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=MAX_THREADS))]
    pub threads: Option<u16>,
    /// The lab's binary [default: redis-server, then valkey-server, on PATH]
    #[arg(long, value_name = "PATH", conflicts_with = "url")]
    pub server: Option<PathBuf>,
    /// Print the result as JSON, in place of the table
    #[arg(long)]
    pub json: bool,
    /// Show no progress
    #[arg(long)]
    pub quiet: bool,
    /// Agree to load addresses that are not loopback, and to send REDISCLI_AUTH to a server that only the file names
    #[arg(long)]
    pub yes: bool,
    /// Serve Prometheus metrics during the run, at HOST:PORT, or at PORT on loopback
    #[arg(long, value_name = "ADDR", value_parser = metrics::parse_address)]
    pub metrics: Option<SocketAddr>,
    /// Play one share of the apps, I from 0; `hotshard merge` joins the results
    #[arg(long, value_name = "I/N", requires = "start_at")]
    pub slice: Option<Slice>,
    /// Begin the first trial at this time, such as 2030-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub start_at: Option<SystemTime>,
}

impl Args {
    pub fn plan(&self) -> Result<Plan, Stop> {
        let overrides = Overrides {
            sweep: self.sweep.clone(),
            sliced: self.slice.map(|slice| slice.of),
            ..self.source.overrides()
        };
        let plan = Plan::new(&self.source.source()?, &overrides).map_err(Stop::refused)?;
        for name in &self.require {
            match plan.trials.iter().find(|trial| trial.mitigation.name == *name) {
                Some(trial) if trial.scenario.slo.is_some() => {}
                Some(_) => {
                    return Err(Stop::refused(
                        "--require needs a goal: add an `slo` to the scenario",
                    ));
                }
                None => {
                    let mut names: Vec<_> =
                        plan.trials.iter().map(|trial| trial.mitigation.name.as_str()).collect();
                    names.dedup();
                    return Err(Stop::refused(format!(
                        "--require: no trial is called {name:?}; this run has {}",
                        names.join(", ")
                    )));
                }
            }
        }
        Ok(plan)
    }
}

pub fn execute(args: &Args) -> Result<Exit, Stop> {
    runner::run(args, &args.plan()?, async |rig, trial, observer, _| {
        rig.play(trial, observer).await
    })
}

fn parse_time(text: &str) -> Result<SystemTime, jiff::Error> {
    text.parse::<jiff::Timestamp>()?.try_into()
}
