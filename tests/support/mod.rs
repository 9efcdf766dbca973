//! What the tests and benchmarks share: the binary as a user runs it, and servers of the user's own.

#![allow(dead_code, unused_imports, reason = "each crate uses a part of this")]

pub mod cache;
pub mod detect;
pub mod metrics;
mod plain;
pub mod relay;
mod server;
pub mod web;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use hotshard::results::{Run, Stats, Trial};
pub use plain::{PlainServer, free_port, write_certificates};
use rustix::process::{Pid, Signal, kill_process};
pub use server::Server;
use tempfile::TempDir;

/// It has the modules that `.ci/install` sets up.
pub const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/python/bin/python");

/// The server that `HOTSHARD_TEST_SERVER` names, if not the one on PATH.
pub fn server_binary() -> Option<PathBuf> {
    env::var_os("HOTSHARD_TEST_SERVER").map(PathBuf::from)
}

/// The binary, in `dir`, which also takes its labs' folders.
pub fn hotshard(dir: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hotshard"));
    command.current_dir(dir).env("TMPDIR", dir).env_remove("REDISCLI_AUTH");
    if let Some(server) = server_binary() {
        let path = env::var_os("PATH").unwrap();
        let folders =
            [server.parent().unwrap().to_owned()].into_iter().chain(env::split_paths(&path));
        command.env("PATH", env::join_paths(folders).unwrap());
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// A command on a scenario, in a folder of its own, that may still be running.
pub struct Running {
    pub dir: TempDir,
    pub child: Child,
}

/// One that has ended. Its report is in `out`.
pub struct Ran {
    pub dir: TempDir,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Starts `hotshard VERB scenario.yaml --out out`, as `adjust` changes it.
pub fn start_with(
    verb: &str,
    yaml: &str,
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> Running {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("scenario.yaml"), yaml).unwrap();
    let child =
        adjust(hotshard(dir.path()).args([verb, "scenario.yaml", "--out", "out"])).spawn().unwrap();
    Running { dir, child }
}

pub fn start(yaml: &str, flags: &[&str]) -> Running {
    start_with("run", yaml, |command| command.args(flags))
}

pub fn run(yaml: &str, flags: &[&str]) -> Ran {
    start(yaml, flags).finish()
}

/// Plays 200 requests. `tls` has settings with spaces between, and files in `dir`.
pub fn run_tls(dir: &Path, url: &str, tls: &str) -> Ran {
    let mut flags = vec![format!("--url={url}")];
    for setting in tls.split_whitespace() {
        let is_file = !setting.starts_with("server_name");
        let place = if is_file { format!("={}/", dir.display()) } else { "=".into() };
        flags.push(format!("--set=redis.tls.{}", setting.replace('=', &place)));
    }
    let yaml = "apps: {pool_timeout: 20s, timeout: 20s}
keys: {pattern: 'k:$id', count: 100, size: {min: 8B, max: 100kB}, writes: 50%}
phases: [{duration: 500ms, rate: 400, arrivals: even}]";
    start_with("run", yaml, |command| command.args(flags)).finish()
}

/// The trials of a run that must play to its end.
pub fn trials<const N: usize>(yaml: &str, flags: &[&str]) -> [Trial; N] {
    run(yaml, flags).trials()
}

impl Running {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn finish(self) -> Ran {
        let output = self.child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            dir: self.dir,
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    pub fn out(&self) -> PathBuf {
        self.dir.path().join("out")
    }

    /// What it printed, with every run of spaces and line ends as one space.
    pub fn text(&self) -> String {
        self.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn summary(&self) -> String {
        fs::read_to_string(self.out().join("summary.md")).unwrap()
    }

    /// The stored result, in which every request must be accounted for.
    pub fn result(&self) -> Run {
        let run = Run::open(&self.out()).unwrap_or_else(|error| panic!("{error}\n{}", self.stderr));
        run.trials.iter().for_each(assert_accounted);
        run
    }

    pub fn trials<const N: usize>(&self) -> [Trial; N] {
        let run = self.result();
        assert!(
            run.complete && matches!(self.code, Some(0 | 1 | 4)),
            "{:?}\n{}",
            self.code,
            self.stderr
        );
        run.trials.try_into().unwrap_or_else(|trials: Vec<_>| panic!("{} trials", trials.len()))
    }

    #[track_caller]
    pub fn assert_stopped(&self, code: i32, words: &str) {
        assert!(
            self.code == Some(code) && self.stderr.contains(words),
            "{:?}\n{}",
            self.code,
            self.stderr
        );
    }
}

pub fn assert_accounted(trial: &Trial) {
    let counts =
        |stats: &Stats| [stats.offered, stats.ok, stats.shed, stats.timed_out, stats.failed];
    let sum = |parts: Vec<&Stats>| {
        parts
            .into_iter()
            .map(counts)
            .fold([0; 5], |sum, part| std::array::from_fn(|index| sum[index] + part[index]))
    };
    let [offered, ends @ ..] = counts(&trial.total);
    assert_eq!(offered, ends.iter().sum::<u64>());
    assert_eq!(trial.total.latency_ms.histogram().len(), offered - trial.total.shed);
    let measured = trial.intervals.iter().filter(|interval| !trial.phases[interval.phase].warmup);
    for parts in [
        vec![&trial.hot, &trial.bystanders],
        trial.groups.iter().map(|group| &group.stats).collect(),
        trial.measured_phases().map(|phase| &phase.stats).collect(),
        measured.map(|interval| &interval.stats).collect(),
    ] {
        assert_eq!(sum(parts), counts(&trial.total));
    }
}

#[track_caller]
pub fn assert_within<T: PartialOrd + std::fmt::Debug>(
    value: T,
    range: std::ops::RangeInclusive<T>,
) {
    assert!(range.contains(&value), "{value:?} is outside {range:?}");
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting");
        thread::sleep(Duration::from_millis(10));
    }
}

/// A small real result, with the trials `none` and `l1_cache`.
pub fn stored_result() -> Run {
    Run::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1.json")).unwrap()
}
