//! What the tests of detectors and of `scan` share.

use std::process::Command;
use std::thread;

use hotshard::internals::Findings;
use hotshard::results::{Detection, Trial};
use tempfile::TempDir;

use super::{Ran, Running, Server, hotshard, trials};

/// `a` and then `b` take 1,000 requests a second. No other key gets more than a few.
pub fn two_keys(entries: &[&str]) -> String {
    let entry = |(index, detect)| {
        format!("\n  - {{name: t{index}, l1_cache: {{ttl: 1m, admit: hot}}, detect: {detect}}}")
    };
    let entries: String = entries.iter().enumerate().map(entry).collect();
    format!(
        "
apps: {{instances: 4, pipeline: 16, timeout: 5s, pool_timeout: 5s}}
keys: {{pattern: 'k:$id', count: 500, zipf: 0, size: 100B}}
phases:
  - {{duration: 250ms, rate: 250}}
  - {{duration: 2s, rate: 1250, hot: {{key: 'k:a', share: 80%}}}}
  - {{duration: 2s, rate: 1250, hot: {{key: 'k:b', share: 80%}}}}
mitigations: {entries}"
    )
}

/// Plays one detector on `server`. Also returns the reads that reached it.
pub fn play(server: &Server, detect: &str) -> (Trial, Detection, u64) {
    server.ask_all::<()>("CONFIG RESETSTAT");
    let [trial] = trials(&two_keys(&[detect]), &["--url", &server.url()]);
    let detection = trial.detection.clone().unwrap();
    (trial, detection, server.calls("get"))
}

#[track_caller]
pub fn assert_finds_both(trial: &Trial) {
    let detection = trial.detection.as_ref().unwrap();
    let found = detection.onsets.iter().filter(|onset| onset.found_after_s.is_some());
    let found: Vec<_> = found.map(|onset| (onset.key.as_str(), onset.at_s)).collect();
    assert_eq!(found, [("k:a", 0.25), ("k:b", 2.25)], "{detection:?}");
    assert!(trial.costs.l1_hits > 200, "{detection:?}");
}

pub fn start_scan(url: &str, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Running {
    let dir = TempDir::new().unwrap();
    let child = adjust(hotshard(dir.path()).args(["scan", url])).spawn().unwrap();
    Running { dir, child }
}

/// `flags` are words with spaces between.
pub fn scan(url: &str, flags: &str) -> Ran {
    start_scan(url, |command| command.args(flags.split_whitespace())).finish()
}

pub fn findings(url: &str, flags: &str) -> Findings {
    let ran = scan(url, &format!("--json {flags}"));
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    serde_json::from_str(&ran.stdout).unwrap()
}

/// Runs `work` while nine reads in ten of a standalone server go to `hot`, and the rest to `warm`.
pub fn under_traffic<T: Send>(server: &Server, work: impl FnOnce() -> T + Send) -> T {
    let (mut connection, mut reads) = (server.connect(&server.address()), redis::pipe());
    (0..100).for_each(|read| _ = reads.get(if read % 10 == 9 { "warm" } else { "hot" }));
    thread::scope(|scope| {
        let working = scope.spawn(work);
        while !working.is_finished() {
            reads.exec(&mut connection).unwrap();
            thread::sleep(std::time::Duration::from_millis(5));
        }
        working.join().unwrap()
    })
}
