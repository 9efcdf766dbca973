//! A child process that cannot outlive this one.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::cpu::cpu_of;
use super::guard::Guard;

/// A running program. It is killed, with all that it has forked, when this value is dropped or
/// this process dies. The terminal's Ctrl-C does not reach it.
#[derive(Debug)]
pub struct Process {
    child: Child,
    /// Once this is known, the process id may have been reused.
    exit: Option<ExitStatus>,
    _guard: Guard,
}

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let guard = Guard::spawn("kill -s KILL 0", &[])?;
        let child = command.process_group(guard.process_group()).spawn()?;
        Ok(Self { child, exit: None, _guard: guard })
    }

    /// How it ended, if it has.
    pub fn exit(&mut self) -> Option<ExitStatus> {
        self.exit = self.child.try_wait().ok().flatten();
        self.exit
    }

    /// The CPU time that it has used, without that of its forks.
    pub fn cpu(&self) -> Option<Duration> {
        cpu_of(self.pid()?)
    }

    /// Stops it, or lets it go on. Its forks are left running.
    pub fn set_stopped(&self, stopped: bool) {
        if let Some(pid) = self.pid() {
            // This fails only for a process that has just died, which `exit` reports.
            let _ = kill_process(pid, if stopped { Signal::STOP } else { Signal::CONT });
        }
    }

    fn pid(&self) -> Option<Pid> {
        self.exit.is_none().then(|| Pid::from_child(&self.child))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read};

    use super::*;

    #[test]
    fn dropping_a_stopped_process_ends_it_and_its_forks() {
        let (output, input) = io::pipe().unwrap();
        let script = "(echo forked; sleep 30; echo survived) & wait";
        let process =
            Process::spawn(Command::new("sh").args(["-c", script]).stdout(input)).unwrap();
        let mut output = BufReader::new(output);
        let mut text = String::new();
        output.read_line(&mut text).unwrap();
        process.set_stopped(true);
        drop(process);
        // The pipe ends only when every process that holds it has.
        output.read_to_string(&mut text).unwrap();
        assert_eq!(text, "forked\n");
    }
}
