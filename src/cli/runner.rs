//! What `run` and `headroom` share: check, measure 1x, play, store, then report.

use std::io::{self, IsTerminal};

use super::exit::{note, print};
use super::folder::Folder;
use super::metrics::Metrics;
use super::progress::Progress;
use super::run::Args;
use super::{Exit, Stop};
use crate::os::{Interrupt, clock};
use crate::report;
use crate::results::{self, FORMAT, Run, Verdict};
use crate::scenario::{Address, Plan, TrialPlan, hide_passwords};
use crate::trial::{self, Event, Observer, Options, Played, Rig};

const HARM: &str = "hotshard will load it hard, which can hurt its other users";

/// `play` gets the result of one entry of the plan.
pub fn run(
    args: &Args,
    plan: &Plan,
    play: impl AsyncFn(&Rig, &TrialPlan, Observer<'_>, &Progress) -> Played,
) -> Result<Exit, Stop> {
    plan.notes.iter().for_each(|text| note(format_args!("note: {text}")));
    let metrics = args.metrics.map(Metrics::serve).transpose()?;
    let folder = Folder::claim(args.out.as_deref(), &plan.scenario.name)?;
    let (run, stop) = clock::block_on(async {
        let mut rig = check(args, plan).await?;
        let mut run = blank_run(args, plan, &rig);
        let stop =
            play_all(args, plan, &mut rig, &mut run, &folder, metrics.as_ref(), play).await.err();
        Ok::<_, Stop>((run, stop))
    })
    .map_err(Stop::unavailable)??;

    let nothing_to_show =
        run.trials.is_empty() && stop.as_ref().is_some_and(|stop| stop.exit != Exit::Interrupted);
    let published = if nothing_to_show { Ok(()) } else { publish(args, &run, &folder) };
    match (stop, published) {
        (Some(stop), Err(also)) => {
            Err(Stop { message: format!("{}\n{}", stop.message, also.message), ..stop })
        }
        (Some(stop), Ok(())) | (None, Err(stop)) => Err(stop),
        (None, Ok(())) => Ok(match run.outcome(&args.require) {
            Verdict::Pass => Exit::Done,
            Verdict::Fail => Exit::SloMissed,
            Verdict::Inconclusive => Exit::Inconclusive,
        }),
    }
}

/// Nothing is sent to an address that is not loopback until the user has agreed.
async fn check(args: &Args, plan: &Plan) -> Result<Rig, Stop> {
    let interrupt = Interrupt::listen().map_err(Stop::unavailable)?;
    let options = |allow_remote| Options {
        server: args.server.clone(),
        threads: args.threads.map(usize::from),
        allow_remote,
        slice: args.slice,
        start_at: args.start_at,
    };
    let checked = Rig::check(plan, options(args.yes), interrupt.clone()).await;
    if let Some(address) = checked.as_ref().err().and_then(trial::Error::needs_consent)
        && io::stdin().is_terminal()
    {
        tokio::select! {
            () = interrupt.raised() => return Err(trial::Error::Interrupted.into()),
            agreed = ask_consent(address, HARM) => if !agreed { return Err(Stop::refused(format!("nothing was sent to {address}"))) },
        }
        return Ok(Rig::check(plan, options(true), interrupt).await?);
    }
    Ok(checked?)
}

pub async fn ask_consent(address: &Address, harm: &str) -> bool {
    note(format_args!("{address} is not on this machine. {harm}. Go on? [y/N]"));
    let (sender, answer) = tokio::sync::oneshot::channel();
    // A thread of its own, which Ctrl-C need not wait for.
    std::thread::spawn(|| sender.send(io::stdin().lines().next()));
    matches!(answer.await, Ok(Some(Ok(line))) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn blank_run(args: &Args, plan: &Plan, rig: &Rig) -> Run {
    Run {
        format: FORMAT,
        complete: false,
        name: plan.scenario.name.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        command: command_line(),
        scenario: plan.scenario.to_json(),
        capacity: rig.capacity,
        sweep: args.sweep.as_ref().and_then(|sweep| Some(sweep.split_once('=')?.0.into())),
        slice: args.slice.map(|slice| results::Slice {
            index: slice.index,
            of: slice.of,
            run_id: rig.run_id.clone(),
        }),
        trials: Vec::new(),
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
            word => kept.push(hide_passwords(word)),
        }
    }
    kept
}

/// Rounds are interleaved, so that a machine that drifts favours no trial.
async fn play_all(
    args: &Args,
    plan: &Plan,
    rig: &mut Rig,
    run: &mut Run,
    folder: &Folder,
    metrics: Option<&Metrics>,
    play: impl AsyncFn(&Rig, &TrialPlan, Observer<'_>, &Progress) -> Played,
) -> Result<(), Stop> {
    let trials = plan.trials.len() * args.repeat as usize;
    let progress = Progress::new(args.quiet).map_err(Stop::unavailable)?;
    metrics.inspect(|metrics| progress.say(format!("Metrics are at {}", metrics.url())));
    if rig.lacks_capacity(plan) {
        progress.measuring();
        run.capacity = Some(rig.calibrate(&plan.scenario).await?);
        progress.measured(rig.capacity);
    }
    let observer = |event: Event<'_>| {
        progress.observe(event, rig.capacity);
        metrics.inspect(|metrics| metrics.observe(event, rig.capacity));
    };
    for (index, entry) in plan.trials.iter().cycle().take(trials).enumerate() {
        progress.begin(index, trials, entry);
        let Played { trial, error } = play(rig, entry, &observer, &progress).await;
        if let Some(mut trial) = trial {
            (trial.round, trial.swept) =
                ((index / plan.trials.len()) as u32, trial.swept.as_deref().map(hide_passwords));
            progress.played(&trial);
            run.trials.push(trial);
            run.complete = error.is_none() && index + 1 == trials;
            run.save(folder.path()).map_err(Stop::unavailable)?;
        }
        error.map_or(Ok(()), Err)?;
    }
    Ok(())
}

/// Each output is tried whatever became of the others: any of them may be all that survives.
fn publish(args: &Args, run: &Run, folder: &Folder) -> Result<(), Stop> {
    let saved = if run.trials.is_empty() {
        run.save(folder.path()).map_err(Stop::unavailable)
    } else {
        Ok(())
    };
    let drawn = report::write(run, folder.path()).map_err(Stop::unavailable);
    let printed = match args.json {
        true => print(serde_json::to_string_pretty(run).map_err(Stop::unavailable)?),
        false => print(report::table(run)),
    };
    if drawn.is_ok() && !args.quiet {
        note(format_args!(
            "The report is in {}: open summary.png or report.html.",
            folder.path().display()
        ));
    }
    saved.and(drawn).and(printed)
}

impl From<trial::Error> for Stop {
    fn from(error: trial::Error) -> Self {
        let exit = match error {
            trial::Error::Interrupted => Exit::Interrupted,
            _ if error.is_refusal() => Exit::Refused,
            _ => Exit::Unavailable,
        };
        Self { exit, message: error.to_string() }
    }
}
