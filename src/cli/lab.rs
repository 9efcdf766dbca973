//! `hotshard lab`.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

use super::CliError;
use super::output::{next_line, note, print};
use super::progress::node_names;
use crate::base::figures::{percent, rate};
use crate::base::runtime::clock;
use crate::base::spelling::Word;
use crate::run::{self, LabEvent};
use crate::scenario::{Overrides, Plan, Source, TrialPlan};

#[derive(clap::Args)]
pub struct Args {
    /// A scenario file, or the name of a built-in (see `hotshard list`)
    scenario: String,
    /// Change a setting, as in `--set redis.shards=6`; may be repeated
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<String>,
    /// Play the faults this long after the lab is ready [default: on Enter]
    #[arg(long, value_name = "TIME", value_parser = <Duration as Word>::parse)]
    faults_after: Option<Duration>,
    /// The lab's binary [default: redis-server, then valkey-server, on PATH]
    #[arg(long, value_name = "PATH")]
    server: Option<PathBuf>,
}

pub fn execute(args: &Args) -> Result<(), CliError> {
    let source = Source::open(&args.scenario).map_err(CliError::refused)?;
    let overrides = Overrides { set: args.set.clone(), ..Overrides::default() };
    let scenario = Plan::new(&source, &overrides).map_err(CliError::refused)?.scenario;
    if scenario.redis.url.is_some() {
        return Err(CliError::refused("redis.url: `lab` starts servers of its own; remove it"));
    }
    let (plan, left_out) = TrialPlan::for_own_tools(&scenario);
    for fault in left_out {
        note(format_args!("note: `{}` is left out: it acts on the modelled apps", fault.action));
    }
    let has_faults = !plan.scenario.faults.is_empty();
    if args.faults_after.is_some() && !has_faults {
        return Err(CliError::refused("--faults-after: the scenario has no fault for the lab"));
    }
    let go = async {
        match args.faults_after {
            Some(time) => tokio::time::sleep(time).await,
            None if has_faults && next_line().await.is_some() => {}
            None => std::future::pending().await,
        }
    };
    let printed = Cell::new(Ok(()));
    let was_idle = Cell::new(false);
    let observer = |event: LabEvent<'_>| match event {
        LabEvent::Ready(variables) => {
            let lines = variables.iter().map(|(name, value)| format!("{name}={value}"));
            printed.set(print(lines.collect::<Vec<_>>().join("\n")));
            let waits = has_faults && args.faults_after.is_none();
            let faults = if waits { "Enter plays the faults, and " } else { "" };
            note(format_args!("The lab is loaded. {faults}Ctrl-C ends it."));
        }
        LabEvent::Load(cluster, traffic) => {
            let demand = |id: usize| traffic.get(id).map_or(0.0, |it| it.demand as f64);
            let limit = scenario.redis.capacity.or(scenario.redis.limits.ops);
            let load = |(name, id): (String, usize)| {
                let share = limit.map(|limit| format!(" ({})", percent(demand(id) / limit)));
                format!("{name} {}{}", rate(demand(id)), share.unwrap_or_default())
            };
            let is_idle = traffic.iter().all(|it| it.demand == 0);
            if !(was_idle.replace(is_idle) && is_idle) {
                note(node_names(cluster).into_iter().map(load).collect::<Vec<_>>().join(", "));
            }
        }
        LabEvent::Fault(fault) => {
            let lasts = fault.lasts.map(|time| format!(" for {time:?}"));
            note(format_args!("Fault: {}{}", fault.action, lasts.unwrap_or_default()));
        }
        LabEvent::FaultFailed(label, why) => note(format_args!("warning: `{label}` failed: {why}")),
    };
    clock::block_on(run::lab(&plan, args.server.clone(), go, observer))
        .map_err(CliError::unavailable)??;
    printed.into_inner()
}
