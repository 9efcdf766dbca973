//! `hotshard run`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::SystemTime;

use clap::value_parser;

use super::metrics::{self, Metrics};
use super::output::{confirm, note, print_json, print_styled};
use super::progress::Progress;
use super::{CliError, Exit, ScenarioArgs};
use crate::base::hide_passwords;
use crate::base::runtime::clock;
use crate::report;
use crate::results::Verdict;
use crate::run::{self, Event, Finished, Mode, Options};
use crate::scenario::{Plan, Slice};
use crate::service::Headers;

const MAX_THREADS: i64 = 1024;
const MAX_ROUNDS: i64 = 100;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub source: ScenarioArgs,
    /// A header for every request to a service, such as 'Authorization: Bearer ...'; may be repeated
    #[arg(long, value_name = "NAME: VALUE", requires = "service")]
    pub header: Vec<String>,
    /// The report's folder [default: reports/<name>-<time>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Exit with 0 only if these trials meet the slo [default: any one]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub require: Vec<String>,
    /// Run each trial once for each value, as in `--sweep l1_cache.ttl=100ms,1s`
    #[arg(long, value_name = "PATH=A,B,C")]
    pub sweep: Option<String>,
    /// Run all trials this many times over, to see their spread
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
    /// Run one share of the apps, I from 0; `hotshard merge` joins the results
    #[arg(long, value_name = "I/N", requires = "start_at")]
    pub slice: Option<Slice>,
    /// Begin the first trial at this time, such as 2030-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub start_at: Option<SystemTime>,
}

impl Args {
    pub fn plan(&self) -> Result<Plan, CliError> {
        let plan = self.source.plan(self.sweep.clone(), self.slice)?;
        for name in &self.require {
            match plan.trials.iter().find(|trial| trial.mitigation.name == *name) {
                Some(trial) if trial.scenario.slo.is_some() => {}
                Some(_) => {
                    return Err(CliError::refused(
                        "--require needs a goal: add an `slo` to the scenario",
                    ));
                }
                None => {
                    let mut names: Vec<_> =
                        plan.trials.iter().map(|trial| trial.mitigation.name.as_str()).collect();
                    names.dedup();
                    return Err(CliError::refused(format!(
                        "--require: no trial is called {name:?}; this run has {}",
                        names.join(", ")
                    )));
                }
            }
        }
        Ok(plan)
    }

    fn options(&self, mode: Mode) -> Result<Options, CliError> {
        Ok(Options {
            headers: Headers::parse(&self.header).map_err(CliError::refused)?,
            mode,
            rounds: self.repeat,
            out: self.out.clone(),
            server: self.server.clone(),
            threads: self.threads.map(usize::from),
            agreed: self.yes,
            slice: self.slice,
            start_at: self.start_at,
            command: command_line(),
            swept_path: self.sweep.as_ref().and_then(|sweep| Some(sweep.split_once('=')?.0.into())),
        })
    }
}

pub fn execute(args: &Args) -> Result<Exit, CliError> {
    run_plan(args, &args.plan()?, Mode::Once)
}

/// Runs the plan, shows its progress, and prints its result.
pub(super) fn run_plan(args: &Args, plan: &Plan, mode: Mode) -> Result<Exit, CliError> {
    let options = args.options(mode)?;
    plan.notes.iter().for_each(|text| note(format_args!("note: {text}")));
    let metrics = args.metrics.map(Metrics::serve).transpose()?;
    let progress = Progress::new(args.quiet).map_err(CliError::unavailable)?;
    if let Some(metrics) = &metrics {
        progress.say(format!("Metrics are at {}", metrics.endpoint.url));
    }
    let observer = |event: Event<'_>| {
        progress.observe(event);
        metrics.iter().for_each(|metrics| metrics.observe(event));
    };
    let finished = clock::block_on(run::run(plan, &options, &observer, confirm));
    drop(progress);

    let Finished { run, report, error } = finished.map_err(CliError::unavailable)??;
    let printed = run.as_ref().map_or(Ok(()), |run| {
        if args.json { print_json(run) } else { print_styled(report::table(run)) }
    });
    if let Some(folder) = report.filter(|_| !args.quiet) {
        note(format_args!(
            "The report is in {}: open summary.png or report.html.",
            folder.display()
        ));
    }
    error.map_or(printed, |error| Err(error.into()))?;
    Ok(match run.map(|run| run.outcome(&args.require)) {
        Some(Verdict::Pass) => Exit::Done,
        Some(Verdict::Fail) => Exit::SloMissed,
        Some(Verdict::Inconclusive) | None => Exit::Inconclusive,
    })
}

impl From<run::Error> for CliError {
    fn from(error: run::Error) -> Self {
        let exit = if error.is_refusal() { Exit::Refused } else { Exit::Unavailable };
        Self {
            exit: if error.is_interrupt() { Exit::Interrupted } else { exit },
            message: error.to_string(),
        }
    }
}

/// This command, as it would be typed to repeat the run in a new folder.
fn command_line() -> Vec<String> {
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut kept = vec!["hotshard".to_owned()];
    while let Some(word) = words.next() {
        match word.as_str() {
            "--out" => drop(words.next()),
            word if word.starts_with("--out=") => {}
            "--header" => {
                kept.extend([word].into_iter().chain(words.next().as_deref().map(Headers::hide)))
            }
            word if word.starts_with("--header=") => {
                kept.push(format!("--header={}", Headers::hide(&word["--header=".len()..])))
            }
            word => kept.push(hide_passwords(word)),
        }
    }
    kept
}

fn parse_time(text: &str) -> Result<SystemTime, jiff::Error> {
    text.parse::<jiff::Timestamp>()?.try_into()
}
