//! Clean-up that happens even if this process is killed.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// A shell that waits on a pipe from this process, and runs a script when the pipe closes.
///
/// The kernel closes the pipe however this process ends, so dropping the guard and SIGKILL take
/// the same path. Linux's parent-death signal would miss grandchildren, and fires when the
/// spawning thread ends.
#[derive(Debug)]
pub(super) struct Guard(Child);

impl Guard {
    /// `script` sees `arguments` as `$1` and onwards. It runs in a new process group, which the
    /// terminal's Ctrl-C does not reach.
    pub fn spawn(script: &'static str, arguments: &[&OsStr]) -> io::Result<Self> {
        Self::start(Self::shell("", script).args(arguments))
    }

    /// A guard to be started, which runs `first` before it waits.
    pub fn shell(first: &str, script: &str) -> Command {
        // A group that is orphaned while a member is stopped gets SIGHUP.
        let script = format!("{first}\ntrap '' HUP INT TERM; read -r _; {script}");
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &script, "guard"]).process_group(0).stdin(Stdio::piped());
        shell.stdout(Stdio::null()).stderr(Stdio::null());
        shell
    }

    pub fn start(shell: &mut Command) -> io::Result<Self> {
        shell.spawn().map(Self)
    }

    pub fn process_group(&self) -> i32 {
        self.0.id().cast_signed()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.0.wait();
    }
}
