//! A shell command, and all that it starts. None of it can outlive this process.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use super::guard::Guard;

/// Runs the command, and reports its exit code on stdout.
const RUN: &str = r#"{ /bin/sh -c "$1" </dev/null >&2; echo $?; } & exec 2>/dev/null"#;
/// The guard inherits each orphan, so killing its children again and again reaches them all, even
/// those that left its process group. Where there is no such list, the group is all that it knows.
const KILL: &str = r#"
while read -r children </proc/$$/task/$$/children; [ -n "$children" ]; do
    kill -s KILL $children; sleep 0.01
done
kill -s KILL 0"#;

/// Dropping it kills every process.
#[derive(Debug)]
pub struct ProcessTree {
    guard: Guard,
    report: UnixStream,
    reported: Vec<u8>,
}

impl ProcessTree {
    /// All its output goes to `log`.
    pub fn spawn(command: &str, environment: &[(&str, String)], log: File) -> io::Result<Self> {
        let (report, stdout) = UnixStream::pair()?;
        report.set_nonblocking(true)?;
        let mut shell = Guard::shell(RUN, KILL);
        shell.arg(command).envs(environment.iter().cloned());
        adopt_orphans(shell.stdout(OwnedFd::from(stdout)).stderr(log));
        Ok(Self { guard: Guard::start(&mut shell)?, report, reported: Vec::new() })
    }

    /// The command's exit code, once it has ended. A command that succeeds and leaves a daemon
    /// behind has not ended until the daemon has.
    pub fn exit_code(&mut self) -> Option<u8> {
        // It fails, with all that has come so far, because more could come.
        let _ = self.report.read_to_end(&mut self.reported);
        let code = str::from_utf8(&self.reported).ok()?.trim_end().parse().ok()?;
        (code != 0 || self.members().is_empty()).then_some(code)
    }

    /// Its live processes. Only Linux lists them.
    pub fn members(&self) -> Vec<Pid> {
        let mut members = children(self.guard.process_group());
        let mut visited = 0;
        while let Some(&member) = members.get(visited) {
            members.extend(children(member));
            visited += 1;
        }
        // A process that has ended, and that nobody has waited for, has no program.
        members.retain(|pid| fs::read_link(format!("/proc/{pid}/exe")).err().is_none_or(is_hidden));
        members.into_iter().filter_map(Pid::from_raw).collect()
    }

    /// Asks every process to end.
    pub fn terminate(&self) {
        // This fails only for one that has just ended.
        self.members().into_iter().for_each(|pid| _ = kill_process(pid, Signal::TERM));
    }
}

fn is_hidden(error: io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied
}

fn children(parent: i32) -> Vec<i32> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn adopt_orphans(shell: &mut Command) {
    use std::os::unix::process::CommandExt;
    let adopt = || Ok(rustix::process::set_child_subreaper(Some(Pid::INIT))?);
    // SAFETY: `adopt` makes one system call, and neither allocates nor takes a lock.
    unsafe { shell.pre_exec(adopt) };
}

#[cfg(not(target_os = "linux"))]
fn adopt_orphans(_: &mut Command) {}
