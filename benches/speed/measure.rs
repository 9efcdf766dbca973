//! The instruments. Every tool is measured from outside, in the same way.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use comfy_table::{Table, presets};
use hotshard::internals::{cpu_of, short};
use rustix::process::Pid;

use crate::support::wait_until;

pub const SERVER_CORE: usize = 0;
pub const GENERATOR_CORE: usize = 1;
pub const ROUNDS: usize = 3;
const SETTLE: Duration = Duration::from_millis(300);
const WINDOW: Duration = Duration::from_millis(1000);

#[derive(Clone, Copy, Debug)]
pub struct Speed {
    pub per_cpu_second: f64,
    pub per_second: f64,
}

/// Starts a generator, waits until its load is steady, and sets the requests that the servers count
/// against all the CPU time that it uses meanwhile. `reads` leaves out what a preload sends.
pub fn steady_speed(
    mut generator: Command,
    core: Option<usize>,
    reads: impl Fn() -> u64,
    requests: impl Fn() -> u64,
) -> Speed {
    let idle = reads();
    let mut child =
        on_core(core, || generator.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until(|| {
        assert!(child.try_wait().unwrap().is_none(), "{generator:?} ended early");
        reads() > idle + 1000
    });
    thread::sleep(SETTLE);
    let read = || (requests(), cpu_of(Pid::from_child(&child)).unwrap(), Instant::now());
    let before = read();
    thread::sleep(WINDOW);
    let after = read();
    child.kill().and(child.wait()).unwrap();
    let requests = (after.0 - before.0) as f64;
    Speed {
        per_cpu_second: requests / (after.1 - before.1).as_secs_f64(),
        per_second: requests / (after.2 - before.2).as_secs_f64(),
    }
}

/// The time that a command takes to succeed.
pub fn time(command: &mut Command) -> f64 {
    let began = Instant::now();
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    began.elapsed().as_secs_f64()
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<_> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Each tool's median over the rounds, with the ratio of the first, which is hotshard, to it.
pub fn beside_peers(rounds: &[Vec<Option<f64>>]) -> Vec<String> {
    let of = |tool: usize| {
        rounds.iter().map(|round| round[tool]).collect::<Option<Vec<_>>>().map(median)
    };
    let ours = of(0).expect("hotshard does all of the work");
    let peer = |tool| {
        of(tool).map_or("-".into(), |theirs| format!("{} ({:.2}x)", short(theirs), ours / theirs))
    };
    [short(ours)].into_iter().chain((1..rounds[0].len()).map(peer)).collect()
}

/// Processes that `start` starts stay on `core`, where the system allows that.
pub fn on_core<T: Send>(core: Option<usize>, start: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let pinned = scope.spawn(|| {
            #[cfg(target_os = "linux")]
            if let Some(core) = core {
                let mut cores = rustix::thread::CpuSet::new();
                cores.set(core);
                rustix::thread::sched_setaffinity(None, &cores)
                    .expect("the benchmarks need two cores");
            }
            start()
        });
        pinned.join().unwrap()
    })
}

/// Prints a table in Markdown.
pub fn show(
    title: impl fmt::Display,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows);
    println!("\n{title}\n\n{table}");
}
