//! CPU time, of this process and of others.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::time::Duration;

use rustix::process::Pid;
use rustix::time::{ClockId, clock_gettime};

/// User and system time of all threads of this process.
pub fn process_cpu() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

/// User and system time of this thread.
pub fn thread_cpu() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// User and system time of all threads of `pid`, or `None` if it is gone.
#[cfg(not(target_vendor = "apple"))]
pub fn cpu_of(pid: Pid) -> Option<Duration> {
    let mut clock = 0;
    let mut time = MaybeUninit::<libc::timespec>::uninit();
    // SAFETY: both calls write only through their last argument, which points at a local of the
    // right type, and `time` is read only after the call that fills it has succeeded.
    let time = unsafe {
        if libc::clock_getcpuclockid(pid.as_raw_pid(), &raw mut clock) != 0
            || libc::clock_gettime(clock, time.as_mut_ptr()) != 0
        {
            return None;
        }
        time.assume_init()
    };
    Some(Duration::new(time.tv_sec.try_into().ok()?, time.tv_nsec.try_into().ok()?))
}

/// User and system time of all threads of `pid`, or `None` if it is gone.
#[cfg(target_vendor = "apple")]
#[allow(deprecated, reason = "libc points to another crate for this one call")]
pub fn cpu_of(pid: Pid) -> Option<Duration> {
    let mut usage = MaybeUninit::<libc::rusage_info_v2>::uninit();
    let mut tick = libc::mach_timebase_info { numer: 1, denom: 1 };
    // SAFETY: both calls write only through their last argument, which points at a local of the
    // type that they expect, and `usage` is read only after the call that fills it has succeeded.
    let usage = unsafe {
        let filled = usage.as_mut_ptr().cast();
        if libc::proc_pid_rusage(pid.as_raw_pid(), libc::RUSAGE_INFO_V2, filled) != 0 {
            return None;
        }
        libc::mach_timebase_info(&raw mut tick);
        usage.assume_init()
    };
    let ticks = usage.ri_user_time + usage.ri_system_time;
    Some(Duration::from_nanos(ticks) * tick.numer / tick.denom)
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, std::num::NonZero::get)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_read_from_outside_shows_the_time_it_sees_itself() {
        let before = process_cpu();
        while process_cpu() < before + Duration::from_millis(30) {}
        let outside = cpu_of(rustix::process::getpid()).unwrap();
        assert!(before < outside && outside <= process_cpu());
    }
}
