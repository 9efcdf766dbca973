//! The limit on open files.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// What macOS grants at most, whatever it calls the hard limit.
const OPEN_MAX: u64 = 10_240;

/// Raises the limit as far as a normal user may, and returns the limit now in force.
pub fn raise_open_file_limit() -> u64 {
    let in_force = || getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let maximum = getrlimit(Resource::Nofile).maximum;
    let raise_to = |current| setrlimit(Resource::Nofile, Rlimit { current, maximum });
    if raise_to(maximum).is_err() && in_force() < OPEN_MAX {
        // A refusal leaves the old limit, which is what the caller is then told.
        let _ = raise_to(Some(OPEN_MAX));
    }
    in_force()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_limit_rises_to_the_hard_limit() {
        let maximum = getrlimit(Resource::Nofile).maximum;
        let current = maximum.map(|maximum| maximum - 1);
        setrlimit(Resource::Nofile, Rlimit { current, maximum }).unwrap();
        assert_eq!(Some(raise_open_file_limit()), maximum);
    }
}
