//! The copies that hotshard starts.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use hotshard::results::{Resource, Verdict, Warning};
use rustix::process::Signal;

use super::{SALE, serve};
use crate::support::web::{Request, Web};
use crate::support::{Ran, start, wait_until};

fn log(ran: &Ran) -> String {
    fs::read_to_string(ran.out().join("web.log")).unwrap()
}

fn is_running(pid: &str) -> bool {
    Path::new("/proc").join(pid).join("exe").exists()
}

#[test]
fn one_that_does_not_come_up_ends_the_run_with_its_last_lines_but_no_password() {
    let command = "echo starting s3cret; echo cannot use $REDIS_URL >&2; exit 7";
    let ran = serve(command, &[], &["--header=Authorization: Bearer s3cret"]);
    ran.assert_stopped(3, "starting ***");
    ran.assert_stopped(3, "exit code 7");
    ran.assert_stopped(3, "cannot use redis://:***@127.0.0.1:");
    assert!(log(&ran).contains("starting"));
}

#[test]
fn one_that_dies_is_reported_and_cannot_pass() {
    let web = Web::new(Request::look_up);
    let dir = tempfile::tempdir().unwrap();
    let flag = dir.path().join("asked");
    let command =
        web.command(&format!("until [ -e {} ]; do sleep 0.05; done; exit 9", flag.display()));
    let running = start(
        SALE,
        &["--only=web", "--set=phases.duration=3s", &format!("--service=web={command}")],
    );
    wait_until(|| !web.seen().is_empty());
    fs::write(flag, "").unwrap();
    let [trial] = running.finish().trials();
    let died = trial.doubts().filter(|it| matches!(it, Warning::ServiceDied { code: 9, .. }));
    assert_eq!((died.count(), trial.verdict), (2, Some(Verdict::Inconclusive)));
}

#[test]
fn restart_apps_replaces_real_processes_and_the_rest_are_asked_to_end() {
    let web = Web::new(Request::look_up);
    let command =
        web.command("{ echo up $PORT; trap 'echo down $PORT; exit' TERM; sleep 99 & wait; }");
    let ran =
        serve(&command, &["phases.duration=3s", "faults={at: 500ms, restart_apps: 50%}"], &[]);
    let [trial] = ran.trials();
    assert_eq!((log(&ran).matches("up ").count(), log(&ran).matches("down ").count()), (3, 2));
    assert_eq!(trial.doubts().next(), None);
}

#[test]
fn no_child_outlives_a_killed_hotshard_not_even_a_daemon() {
    let web = Web::new(Request::look_up);
    let command =
        web.command("{ (setsid sleep 99 & echo $!); sleep 99 & echo $!; echo $$; wait; }");
    let service = format!("--service=web={command}");
    let running = start(SALE, &["--only=web", "--set=phases.duration=60s", &service]);
    let pids = || fs::read_to_string(running.dir.path().join("out/web.log")).unwrap_or_default();
    wait_until(|| !web.seen().is_empty() && pids().lines().count() == 6);
    let pids = pids();
    assert!(pids.lines().all(is_running));
    running.signal(Signal::KILL);
    wait_until(|| !pids.lines().any(is_running));
    running.finish();
}

mod alone {
    use super::*;

    #[test]
    fn a_service_that_uses_up_its_core_is_the_bottleneck_and_one_that_waits_is_not() {
        let filled = |rest| {
            let web = Web::new(|request| {
                sleep(Duration::from_millis(100));
                request.look_up()
            });
            let changes = ["apps.instances=1", "phases.duration=3s", "phases.rate=50"];
            let [trial] = serve(&web.command(rest), &changes, &[]).trials();
            Vec::from_iter(trial.bottlenecks(&trial.phases[0]).iter().map(|it| it.kind))
        };
        assert_eq!(filled("while :; do :; done"), [Resource::ServiceCpu]);
        assert_eq!(filled("sleep 99"), []);
    }
}
