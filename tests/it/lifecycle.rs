//! However a run ends, it leaves no process behind and keeps what it measured.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::support::{Running, hotshard, run, start, start_with, wait_until};

const SHORT: &str = "keys: {pattern: k}\nphases: [{duration: 200ms, rate: 100}]";
const SHORT_THEN_LONG: &str = "redis: {replicas: 1, limits: {cpu: 5%}}\nkeys: {pattern: k}\nphases: [{duration: 200ms, rate: max}]
mitigations: [none, {name: long, set: {phases.0.duration: 5m}}]";

/// The processes that work in a folder below `dir`, with their command lines.
fn processes_below(dir: &Path) -> Vec<(String, String)> {
    let inside = |process: &Path| {
        fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd != dir && cwd.starts_with(dir))
    };
    let processes = fs::read_dir("/proc")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|process| inside(process));
    processes
        .filter_map(|process| {
            Some((
                process.file_name()?.to_str()?.to_owned(),
                fs::read_to_string(process.join("cmdline")).ok()?,
            ))
        })
        .collect()
}

/// A run that has stored its first trial and is loading its second lab.
fn well_under_way() -> Running {
    let running = start(SHORT_THEN_LONG, &[]);
    let dir = running.dir.path();
    wait_until(|| dir.join("out/result.json").exists());
    let is_throttled = |(pid, _): &(String, String)| {
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") T "))
    };
    wait_until(|| processes_below(dir).iter().any(is_throttled));
    running
}

#[test]
fn ctrl_c_leaves_a_report_marked_incomplete_and_no_process() {
    let running = well_under_way();
    running.signal(Signal::INT);
    let ran = running.finish();
    let result = ran.result();
    assert!(ran.code == Some(130) && !result.complete && result.trials[0].complete);
    assert!(
        result.trials[1..].iter().all(|trial| !trial.complete)
            && ran.out().join("summary.png").exists()
    );
    assert_eq!(processes_below(ran.dir.path()), []);
}

#[test]
fn sigkill_leaves_the_trials_that_had_ended_and_no_process() {
    let running = well_under_way();
    let passwords_shown =
        processes_below(running.dir.path()).iter().any(|(_, line)| line.contains("requirepass"));
    running.signal(Signal::KILL);
    let ran = running.finish();
    wait_until(|| processes_below(ran.dir.path()).is_empty());
    assert_eq!(
        (ran.result().trials.len(), ran.result().complete, passwords_shown),
        (1, false, false)
    );
}

#[test]
fn a_lab_node_that_dies_unasked_ends_the_run_with_what_was_measured() {
    let running = well_under_way();
    let (pid, _) = processes_below(running.dir.path())
        .into_iter()
        .find(|(_, line)| line.contains("-server"))
        .unwrap();
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap(),
        Signal::KILL,
    )
    .unwrap();
    let ran = running.finish();
    ran.assert_stopped(3, "the lab's server");
    assert!(!ran.result().complete && processes_below(ran.dir.path()).is_empty());
}

#[test]
fn with_no_server_on_the_path_it_says_how_to_install_one() {
    let ran = start_with("run", SHORT, |command| command.env("PATH", "")).finish();
    ran.assert_stopped(3, "install");
    assert!(!ran.out().exists());
}

#[test]
fn a_folder_that_holds_a_result_or_cannot_be_made_is_refused_before_the_load() {
    let ran = run(SHORT, &[]);
    let first = fs::read(ran.out().join("result.json")).unwrap();
    for (out, code) in [("out", 2), ("scenario.yaml/below", 3)] {
        let again =
            hotshard(ran.dir.path()).args(["run", "scenario.yaml", "--out", out]).output().unwrap();
        assert_eq!(again.status.code(), Some(code));
    }
    assert_eq!(fs::read(ran.out().join("result.json")).unwrap(), first);
}

#[test]
fn no_name_leads_out_of_the_report_folder() {
    let outer = TempDir::new().unwrap();
    let dir = outer.path().join("a/b");
    fs::create_dir_all(&dir).unwrap();
    fs::write(
        dir.join("s.yaml"),
        format!("name: ../../x\nmitigations: [{{name: ../../../y}}, {{name: /z}}]\n{SHORT}"),
    )
    .unwrap();
    assert!(hotshard(&dir).args(["run", "s.yaml"]).output().unwrap().status.success());
    let entries = |dir: &Path| fs::read_dir(dir).unwrap().count();
    assert_eq!(
        [outer.path(), &outer.path().join("a"), &dir, &dir.join("reports")].map(entries),
        [1, 1, 2, 1]
    );
}

#[test]
fn a_closed_or_full_stdout_costs_only_the_table() {
    let mut closed = start(SHORT, &[]);
    drop(closed.child.stdout.take());
    let full =
        start_with("run", SHORT, |command| command.stdout(fs::File::create("/dev/full").unwrap()));
    for (ran, code, words) in
        [(closed.finish(), 0, ""), (full.finish(), 3, "cannot write to stdout")]
    {
        ran.assert_stopped(code, words);
        assert!(ran.result().complete && ran.out().join("summary.png").exists());
    }
}

#[test]
fn a_chart_that_cannot_be_written_leaves_the_result_and_the_table() {
    let running = start(&SHORT.replace("200ms", "2s"), &[]);
    // The lab's folder is made after the report's has been checked.
    wait_until(|| fs::read_dir(&running.dir).unwrap().count() > 2);
    fs::create_dir(running.dir.path().join("out/summary.png")).unwrap();
    let ran = running.finish();
    ran.assert_stopped(3, "summary.png");
    assert!(ran.result().complete && ran.stdout.contains("none"));
}

#[test]
fn too_few_file_descriptors_or_too_little_memory_is_said_before_the_load() {
    run(
        SHORT,
        &[
            "--set",
            "keys.pattern=k:$id",
            "--set",
            "keys.count=1000000000",
            "--set",
            "keys.size=1MB",
        ],
    )
    .assert_stopped(2, "of memory");
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("s.yaml"), format!("{SHORT}\napps: {{instances: 500}}")).unwrap();
    let limited = Command::new("sh")
        .args(["-c", r#"ulimit -n 256 && exec "$0" run s.yaml"#, env!("CARGO_BIN_EXE_hotshard")])
        .current_dir(&dir)
        .stdin(Stdio::null())
        .output()
        .unwrap();
    assert!(
        limited.status.code() == Some(2)
            && String::from_utf8_lossy(&limited.stderr).contains("file descriptors")
    );
}

#[test]
fn check_shows_the_plan_and_connects_to_nothing() {
    let dir = TempDir::new().unwrap();
    let output =
        hotshard(dir.path()).args(["check", "flash-sale"]).env("PATH", "").output().unwrap();
    let plan = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success()
            && plan.contains("product_detail:123456 90%")
            && plan.contains("shard-1 93"),
        "{plan}"
    );
}
