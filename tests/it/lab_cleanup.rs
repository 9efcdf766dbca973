//! However hotshard ends, its lab ends with it.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::{Running, start_with, wait_until};

const SCENARIO: &str = "
redis: {replicas: 1, limits: {cpu: 10%}}
keys: {pattern: 'item:$id', count: 50}
phases: [{duration: 5m, rate: 100}]
faults: [{at: 0s, freeze: hot-replica}]
";

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
}

fn labs(dir: &Path) -> Vec<PathBuf> {
    entries(dir).filter(|path| path.to_string_lossy().contains("hotshard-lab-")).collect()
}

/// The state of the server that runs in `node`'s folder, whose log starts with its process id.
fn state(node: &Path) -> Option<char> {
    let log = fs::read_to_string(node.join("server.log")).ok()?;
    let stat = fs::read_to_string(format!("/proc/{}/stat", log.split_once(':')?.0)).ok()?;
    stat.rsplit_once(") ")?.1.chars().next()
}

/// Sends `signal` as a terminal would, to hotshard's whole process group, once the load is on.
fn signalled(signal: Signal) -> (Running, Vec<u16>) {
    let running = start_with("run", SCENARIO, |command| command.process_group(0));
    let nodes = || labs(running.dir.path()).iter().flat_map(|lab| entries(lab)).collect::<Vec<_>>();
    // The quota stops a server too, but never for this many looks in a row.
    let mut looks = 0;
    wait_until(|| {
        looks = if nodes().iter().any(|node| state(node) == Some('T')) { looks + 1 } else { 0 };
        looks > 50
    });
    let port = |node: &PathBuf| node.file_name().unwrap().to_str().unwrap().parse().unwrap();
    let ports = nodes().iter().map(port).collect();
    kill_process_group(Pid::from_child(&running.child), signal).unwrap();
    (running, ports)
}

fn await_release(ports: &[u16]) {
    assert_eq!(ports.len(), 2);
    for &port in ports {
        wait_until(|| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok());
    }
}

#[test]
fn sigkill_leaves_no_server_and_no_folder_though_one_is_frozen() {
    let (running, ports) = signalled(Signal::KILL);
    let ran = running.finish();
    await_release(&ports);
    wait_until(|| labs(ran.dir.path()).is_empty());
}

#[test]
fn ctrl_c_does_not_reach_the_servers_and_saves_the_fault_that_was_in_force() {
    let (running, ports) = signalled(Signal::INT);
    let ran = running.finish();
    assert_eq!((ran.code, labs(ran.dir.path())), (Some(130), Vec::new()), "{}", ran.stderr);
    await_release(&ports);
    let trial = &ran.result().trials[0];
    assert_eq!((trial.complete, trial.total.failed), (false, 0));
    assert_eq!(
        (trial.faults[0].label.as_str(), trial.faults[0].end_s),
        ("freeze hot-replica", None)
    );
}
