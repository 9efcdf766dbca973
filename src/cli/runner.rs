//! What `run` and `headroom` share: check, measure 1x, play, store, then report.

use std::cell::RefCell;

use super::folder::Folder;
use super::metrics::Metrics;
use super::output::{note, print_json, print_styled};
use super::progress::Progress;
use super::run::Args;
use super::{Exit, Stop, consent};
use crate::os::{Interrupt, clock};
use crate::report;
use crate::results::{self, FORMAT, Run, Trial, Verdict};
use crate::scenario::{Plan, TrialPlan, hide_passwords};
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
    let folder = Folder::claim(args.out.as_deref(), &outline(args, plan))?;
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

/// Nothing is sent to an address that is not loopback, and no password where only the file says,
/// until the user has agreed.
async fn check(args: &Args, plan: &Plan) -> Result<Rig, Stop> {
    let interrupt = Interrupt::listen().map_err(Stop::unavailable)?;
    let options = |allow_remote| Options {
        server: args.server.clone(),
        threads: args.threads.map(usize::from),
        allow_remote,
        slice: args.slice,
        start_at: args.start_at,
    };
    let consenting = async {
        if !args.yes {
            consent::to_disclose(&plan.disclosures).await?;
        }
        let checked = Rig::check(plan, options(args.yes), interrupt.clone()).await;
        if let Some(address) = checked.as_ref().err().and_then(trial::Error::needs_consent)
            && consent::to_load(address, HARM).await
        {
            return Ok(Rig::check(plan, options(true), interrupt.clone()).await?);
        }
        Ok(checked?)
    };
    tokio::select! {
        biased;
        checked = consenting => checked,
        () = interrupt.raised() => Err(trial::Error::Interrupted.into()),
    }
}

/// The run with each trial named and not yet played, which tells the files that it will write.
fn outline(args: &Args, plan: &Plan) -> Run {
    let rounds =
        (0..args.repeat).flat_map(|round| plan.trials.iter().map(move |entry| (round, entry)));
    let named = |(round, entry): (u32, &TrialPlan)| Trial {
        name: entry.mitigation.name.clone(),
        swept: entry.swept.clone(),
        round,
        ..Trial::default()
    };
    Run { name: plan.scenario.name.clone(), trials: rounds.map(named).collect(), ..Run::default() }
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
    let run = RefCell::new(run);
    for (index, entry) in plan.trials.iter().cycle().take(trials).enumerate() {
        let round = (index / plan.trials.len()) as u32;
        let store = |trial: Trial, complete: bool| {
            let mut run = run.borrow_mut();
            run.trials.truncate(index);
            run.trials.push(Trial { round, ..trial });
            run.complete = complete;
            run.save(folder.path())
        };
        let observer = |event: Event<'_>| {
            if let Event::Measured(trial) = event {
                // If this fails, so will the save at the trial's end, which reports it.
                let _ = store(trial.clone(), false);
            }
            progress.observe(event, rig.capacity);
            metrics.inspect(|metrics| metrics.observe(event, rig.capacity));
        };
        progress.begin(index, trials, entry);
        let Played { trial, error } = play(rig, entry, &observer, &progress).await;
        if let Some(trial) = trial {
            progress.played(&trial);
            store(trial, error.is_none() && index + 1 == trials).map_err(Stop::unavailable)?;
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
        true => print_json(run),
        false => print_styled(report::table(run)),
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
            _ if error.is_interrupt() => Exit::Interrupted,
            _ if error.is_refusal() => Exit::Refused,
            _ => Exit::Unavailable,
        };
        Self { exit, message: error.to_string() }
    }
}
