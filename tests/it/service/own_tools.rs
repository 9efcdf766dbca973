//! `hotshard lab`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use redis::Commands;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::{hotshard, wait_until};

const SCENARIO: &str = "keys: {pattern: 'k:$id', count: 10, value: 'number $id'}
phases: {duration: 1h, rate: 1}
faults: [{at: 30m, kill: all}, {at: 1m, restart_apps: 50%}]";

/// The process, and a connection made from what it printed.
fn lab(dir: &TempDir, flags: &[&str]) -> (Child, redis::Connection) {
    fs::write(dir.path().join("s.yaml"), SCENARIO).unwrap();
    let mut command = hotshard(dir.path());
    let mut child =
        command.args(["lab", "s.yaml"]).args(flags).stdin(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let client = redis::Client::open(first.strip_prefix("REDIS_URL=").unwrap()).unwrap();
    (child, client.get_connection().unwrap())
}

fn end(mut child: Child) {
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn it_is_loaded_shows_its_load_and_plays_the_faults_on_enter() {
    let dir = TempDir::new().unwrap();
    let (mut child, mut redis) = lab(&dir, &[]);
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains("`restart_apps 50%` is left out"));
    lines.find(|line| {
        assert_eq!(redis.get::<_, String>("k:7").unwrap(), "number 7");
        line.starts_with("shard-1 ") && line != "shard-1 0/s"
    });
    writeln!(child.stdin.as_ref().unwrap()).unwrap();
    wait_until(|| redis.get::<_, String>("k:7").is_err());
    assert!(lines.any(|line| line == "Fault: kill all"));
    end(child);
    wait_until(|| fs::read_dir(&dir).unwrap().count() == 1);
}

#[test]
fn it_plays_the_faults_after_a_time() {
    let dir = TempDir::new().unwrap();
    let (child, mut redis) = lab(&dir, &["--faults-after", "3s"]);
    wait_until(|| redis.get::<_, String>("k:7").is_err());
    end(child);
}
