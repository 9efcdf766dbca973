//! `hotshard check`.

use std::time::Duration;

use super::output::{note, print};
use super::{CliError, ScenarioArgs};
use crate::base::figures::{bytes, counted, percent, seconds};
use crate::base::text::plain;
use crate::base::{distinct, grouped};
use crate::scenario::{Pace, Plan, Scenario, TrialPlan};
use crate::target::Forecast;

/// About what it takes to start a lab of one server and of a cluster, and to measure 1x.
const START_STANDALONE: Duration = Duration::from_millis(300);
const START_CLUSTER: Duration = Duration::from_secs(3);
const MEASURE_CAPACITY: Duration = Duration::from_secs(6);
const TOP_KEYS: usize = 3;

pub fn execute(args: &ScenarioArgs) -> Result<(), CliError> {
    let plan = args.plan(None, None)?;
    plan.notes.iter().for_each(|text| note(format_args!("note: {text}")));
    let scenario = &plan.scenario;
    let mut lines = vec![format!(
        "{}: {}, about {} in all",
        scenario.name,
        counted(plan.trials.len() as u64, "trial"),
        seconds(time(&plan).as_secs_f64())
    )];
    lines.extend(clients(&plan));
    lines.extend(phases(scenario));
    for fault in &scenario.faults {
        lines.push(format!("\nAt {}: {}", seconds(fault.at.as_secs_f64()), fault.action));
    }
    lines.push("\nTrials, with the most memory that each could take:".into());
    let width =
        plan.trials.iter().map(|trial| trial.mitigation.name.chars().count()).max().unwrap_or(0);
    for trial in &plan.trials {
        lines.push(format!("  {:width$}  {}", trial.mitigation.name, needs(trial)?));
    }
    print(lines.join("\n"))
}

fn time(plan: &Plan) -> Duration {
    let start = |scenario: &Scenario| {
        if scenario.redis.shards > 1 { START_CLUSTER } else { START_STANDALONE }
    };
    let measures = plan.scenario.redis.capacity.is_none()
        && plan.trials.iter().any(|trial| trial.scenario.needs_capacity(&trial.mitigation));
    let trials: Duration =
        plan.trials.iter().map(|trial| start(&trial.scenario) + trial.scenario.duration()).sum();
    trials + if measures { start(&plan.scenario) + MEASURE_CAPACITY } else { Duration::ZERO }
}

/// The settings that `apps.client` has a say in, once for each way that the trials have them.
fn clients(plan: &Plan) -> Vec<String> {
    let modelled = plan.trials.iter().filter(|trial| trial.mitigation.service.is_none());
    let described = modelled.filter_map(|trial| Some((trial.scenario.client_settings()?, trial)));
    let block = |alike: Vec<(Vec<(String, String)>, &TrialPlan)>| {
        let names =
            distinct(alike.iter().map(|(_, it)| it.mitigation.name.as_str()), PartialEq::eq);
        let rows = alike[0].0.iter().map(|(name, value)| format!("\n  {name:24}{value}"));
        format!("\nApps in {}:{}", names.join(", "), rows.collect::<String>())
    };
    grouped(described, |a, b| a.0 == b.0).into_iter().map(block).collect()
}

fn phases(scenario: &Scenario) -> Vec<String> {
    let forecast = Forecast::new(&TrialPlan::unmitigated(scenario));
    let mut lines = Vec::new();
    for (index, phase) in scenario.phases.iter().enumerate() {
        let pace = match phase.rate {
            Pace::Steady(rate) => format!("at {rate}"),
            Pace::Ramp { from, to } => format!("from {from} to {to}"),
            Pace::Max => "flat out".into(),
        };
        let warmup = if phase.warmup { " (warm-up)" } else { "" };
        lines.push(format!(
            "\nPhase {}{warmup}: {} {pace}",
            phase.name,
            seconds(phase.duration.as_secs_f64())
        ));
        let top = forecast.workload.expected_top(index, TOP_KEYS).into_iter();
        let top: Vec<_> = top
            .map(|(key, share)| {
                format!("{} {}", plain(&forecast.keyspace.label(key)), percent(share))
            })
            .collect();
        lines.push(format!("  top keys  {}", top.join(", ")));
        if scenario.redis.shards > 1 {
            let shares = forecast.shard_shares(index).into_iter().zip(1..);
            let shares: Vec<_> =
                shares.map(|(share, shard)| format!("shard-{shard} {}", percent(share))).collect();
            lines.push(format!("  shards    {}", shares.join(", ")));
        }
    }
    lines
}

fn needs(trial: &TrialPlan) -> Result<String, CliError> {
    let Forecast { footprint, nodes, .. } = Forecast::new(trial);
    footprint.check_origin_rows(trial).map_err(CliError::refused)?;
    let redis = &trial.scenario.redis;
    let keys = bytes(
        redis.url.as_ref().map_or(footprint.lab(trial), |_| footprint.by_shard[0].data as u64),
    );
    let buffers = footprint.by_shard[0].buffers(footprint.clients, trial.scenario.apps.pipeline.0);
    let buffers = bytes(buffers as u64);
    let mut parts = vec![match &redis.url {
        Some(url) if redis.read_only => {
            format!("{buffers} of connections on {url}, and their replies")
        }
        Some(url) => format!("{keys} of keys and {buffers} of connections and buffers on {url}"),
        None => format!("{keys} of keys on {}", counted(nodes as u64, "lab node")),
    }];
    parts.push(format!("{} in hotshard's caches and connections", bytes(footprint.generator)));
    if !footprint.origin_rows.is_empty() {
        let rows = counted(footprint.origin_rows.iter().sum(), "row");
        parts.push(format!("{rows} in each of the origin's two tables"));
    }
    Ok(parts.join(", "))
}
